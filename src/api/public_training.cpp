// Training from Arrow streams, for the public API.
#include <deque>

#include "api/public_state.hpp"
#include "api/request.hpp"
#include "engine/local_engine.hpp"

namespace liftwood {
namespace {

/// Takes over a stream that can be read only once, and keeps its batches.
class HeldStream : public Source {
 public:
  explicit HeldStream(ArrowArrayStream& stream) {
    if (stream.release == nullptr) fail("The Arrow stream has been read already.");
    std::swap<ArrowArrayStream>(stream_, stream);
    check_stream_call(stream_, stream_.get_schema(&stream_, &schema_));
  }

  void read_to_end() {
    do {
      check_stream_call(stream_, stream_.get_next(&stream_, &batches_.emplace_back()));
    } while (batches_.back().release != nullptr);
    batches_.pop_back();
  }

  [[nodiscard]] std::vector<std::string> names() const override { return column_names(schema_); }

  void scan(std::span<const std::string> columns, const BatchVisitor& visit) const override {
    for (const ArrowArray& batch : batches_) visit(view_batch(schema_, batch, columns));
  }

 private:
  Owned<ArrowArrayStream> stream_;
  Owned<ArrowSchema> schema_;
  std::deque<Owned<ArrowArray>> batches_;
};

class ReopenedStream : public Source {
 public:
  explicit ReopenedStream(const std::function<ArrowArrayStream()>& open) : open_(open) {
    ArrowArrayStream stream = open();
    names_ = HeldStream(stream).names();
  }

  [[nodiscard]] std::vector<std::string> names() const override { return names_; }

  void scan(std::span<const std::string> columns, const BatchVisitor& visit) const override {
    ArrowArrayStream stream = open_();
    read_stream(stream, columns, visit);
  }

 private:
  const std::function<ArrowArrayStream()>& open_;
  std::vector<std::string> names_;
};

Model train_on(const Source& source, const Request& request, size_t threads) {
  Runtime runtime(threads);
  LocalEngine engine(source, runtime);
  return train(engine, request);
}

}  // namespace

UpliftModel UpliftModel::train(ArrowArrayStream& stream, std::string_view parameters, size_t threads) {
  HeldStream source(stream);
  const Request request = parse_request(parameters, source.names(), Purpose::kTraining);
  source.read_to_end();  // only now, so that a misspelt parameter is refused at once
  return UpliftModel(std::make_shared<State>(train_on(source, request, threads)));
}

UpliftModel UpliftModel::train(const std::function<ArrowArrayStream()>& open, std::string_view parameters,
                               size_t threads) {
  const ReopenedStream source(open);
  const Request request = parse_request(parameters, source.names(), Purpose::kTraining);
  return UpliftModel(std::make_shared<State>(train_on(source, request, threads)));
}

}  // namespace liftwood

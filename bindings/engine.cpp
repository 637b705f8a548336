#include "api/passes.hpp"
#include "common.hpp"
#include "engine/local_engine.hpp"
#include "engine/remote_engine.hpp"

namespace liftwood::python {
namespace {

using Names = std::vector<std::string>;
using PythonMessages = std::vector<std::pair<Key, nb::bytes>>;

Names names_of(nb::handle table) {
  const nb::gil_scoped_acquire gil;
  return nb::cast<Names>(table.attr("names"));
}

class PythonSource : public Source {
 public:
  explicit PythonSource(nb::handle table) : table_(table) {}

  [[nodiscard]] Names names() const override { return names_of(table_); }

  void scan(std::span<const std::string> columns, const BatchVisitor& visit) const override {
    const nb::gil_scoped_acquire gil;
    for (const nb::handle batch : table_.attr("batches")(Names(columns.begin(), columns.end()))) {
      const HeldBatch held(batch, columns);
      const nb::gil_scoped_release released;
      visit(held.batch());
    }
  }

 private:
  nb::handle table_;
};

class PythonTransport : public Transport {
 public:
  explicit PythonTransport(nb::handle table) : table_(table) {}

  [[nodiscard]] Names column_names() const override { return names_of(table_); }

  std::vector<Message> collect(const Job& job) override {
    const nb::gil_scoped_acquire gil;
    std::vector<Message> messages;
    for (const auto& [key, bytes] : nb::cast<PythonMessages>(table_.attr("collect")(Job(job)))) {
      messages.emplace_back(key, view_of(bytes));
    }
    return messages;
  }

  int64_t keep(const Job& job) override {
    const nb::gil_scoped_acquire gil;
    return nb::cast<int64_t>(table_.attr("keep")(Job(job)));
  }

  void release(int64_t dataset) noexcept override {
    const nb::gil_scoped_acquire gil;
    try {
      table_.attr("release")(dataset);
    } catch (nb::python_error& error) {
      error.discard_as_unraisable("releasing cached rows");
    }
  }

 private:
  nb::handle table_;
};

PythonMessages without_gil(const std::function<std::vector<Message>()>& step) {
  std::vector<Message> messages;
  {
    const nb::gil_scoped_release released;
    messages = step();
  }
  PythonMessages converted;
  for (auto& [key, bytes] : messages) converted.emplace_back(key, bytes_of(Bytes(std::move(bytes))));
  return converted;
}

/// Any contiguous bytes, such as a PyArrow buffer, without a copy.
using ByteView = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

std::string_view view_of_buffer(const ByteView& bytes) {
  return {static_cast<const char*>(bytes.data()), bytes.nbytes()};
}

}  // namespace

Runtime::Watcher watcher_for(nb::handle progress) {
  return [progress](const Progress& now) {
    const nb::gil_scoped_acquire gil;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    if (!progress.is_none()) progress(now.stage, now.done, now.total);
  };
}

void with_engine(nb::handle table, size_t threads, nb::handle progress,
                 const std::function<void(Engine&)>& work) {
  Runtime runtime(threads, watcher_for(progress));
  const auto capacity = nb::cast<std::optional<std::pair<size_t, size_t>>>(table.attr("capacity"));
  const nb::gil_scoped_release released;
  if (capacity) {
    PythonTransport transport(table);
    RemoteEngine engine(transport, runtime, {.tasks = capacity->first, .task_bytes = capacity->second});
    work(engine);
  } else {
    const PythonSource source(table);
    LocalEngine engine(source, runtime);
    work(engine);
  }
}

void bind_engine(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<Job>(module, "Job")
      .def_prop_ro("plan", [](const Job& job) { return bytes_of(job.plan); })
      .def_ro("columns", &Job::columns)
      .def_ro("dataset", &Job::dataset)
      .def_ro("regroup", &Job::regroup)
      .def_ro("keeps", &Job::keeps);

  nb::class_<Worker>(module, "Worker")
      .def(
          "__init__",
          [](Worker* self, const nb::bytes& plan, bool keeps, size_t threads) {
            new (self) Worker(pass_from_plan(view_of(plan)), keeps, threads);
          },
          "plan"_a, "keeps"_a, "threads"_a)
      .def("read",
           [](Worker& self, nb::handle batch) {
             std::optional<HeldBatch> held;
             return without_gil([&] {
               return self.read([&](std::span<const std::string> columns) {
                 const nb::gil_scoped_acquire gil;
                 return held.emplace(batch, columns).batch();
               });
             });
           })
      .def("map",
           [](Worker& self, nb::handle message) {
             const auto bytes = nb::cast<ByteView>(message);
             return without_gil([&] { return self.map(view_of_buffer(bytes)); });
           })
      .def("finish", [](Worker& self) { return without_gil([&] { return self.finish(); }); })
      .def("reduce", [](Worker& self, Key key, nb::handle messages) {
        const auto held = nb::cast<std::vector<ByteView>>(messages);
        std::vector<std::string_view> views;
        views.reserve(held.size());
        for (const ByteView& message : held) views.push_back(view_of_buffer(message));
        return without_gil([&] { return self.reduce(key, views); });
      });
}

}  // namespace liftwood::python

#include "api/open_model.hpp"
#include "common.hpp"

namespace liftwood::python {
namespace {

NewCategories decide(const OpenModel& model, nb::handle batch, const Array<uint8_t>& recommended,
                     const Array<double>& columns, size_t threads) {
  const HeldBatch held(batch, model.scorer().columns());
  const size_t rows = held.batch().rows;
  LIFTWOOD_ASSERT(recommended.size() == rows &&
                  columns.size() == rows * ((2 * model.model().manifest.arms.size()) - 1));
  Runtime runtime(threads, watcher_for(nb::none()));
  const nb::gil_scoped_release released;
  return model.scorer().transform(held.batch(), runtime, recommended.data(), columns.data());
}

}  // namespace

void bind_policy(nb::module_& module) {
  using namespace nb::literals;
  module.def("decide", decide, "model"_a, "batch"_a, "recommended"_a.noconvert(), "columns"_a.noconvert(),
             "threads"_a);
  module.def("deciding_columns", [](const OpenModel& model) { return deciding_columns(model.model()); });
  module.def("tie_id", [](const OpenModel& model) { return model.model().policy.tie_id; });
}

}  // namespace liftwood::python

#include "model/difference.hpp"

#include "api/open_model.hpp"
#include "common.hpp"

namespace liftwood::python {

void bind_difference(nb::module_& module) {
  module.def("compare_trees", [](const OpenModel& a, const OpenModel& b) {
    const TreeDifference difference = compare_trees(a.model(), b.model());
    return std::pair(difference.count, text_of(difference.first));
  });
  module.def("same_policy", [](const OpenModel& a, const OpenModel& b) {
    return to_bytes(a.model().policy) == to_bytes(b.model().policy);
  });
}

}  // namespace liftwood::python

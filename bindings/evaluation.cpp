#include "common.hpp"

namespace liftwood::python {

void bind_evaluation(nb::module_& /*module*/) {}

}  // namespace liftwood::python

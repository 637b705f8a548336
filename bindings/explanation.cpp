#include "common.hpp"

namespace liftwood::python {

void bind_explanation(nb::module_& /*module*/) {}

}  // namespace liftwood::python

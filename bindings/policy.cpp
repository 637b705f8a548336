#include "common.hpp"

namespace liftwood::python {

void bind_policy(nb::module_& /*module*/) {}

}  // namespace liftwood::python

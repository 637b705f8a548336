#include "api/passes.hpp"

namespace liftwood {

std::unique_ptr<Pass> evaluation_pass(std::string_view name, Reader& reader) {
  return pass_among<>(name, reader);
}

}  // namespace liftwood

// The input is the plan of a pass.
#include "damage.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace liftwood::testing;
  is_refused([&] { use_plan({data, size}); });
  return 0;
}

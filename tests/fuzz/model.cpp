// The input is tried as a whole model file, and as the body of one whose checksum matches.
#include "damage.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace liftwood::testing;
  is_refused([&] { liftwood::load_model({data, size}); });
  is_refused([&] { use_model({data, size}); });
  return 0;
}

// The input's first two bytes choose one of the recorded deliveries, and the rest is what arrives.
#include <fstream>

#include "damage.hpp"

namespace liftwood::testing {
namespace {

Recording saved_recording() {
  std::ifstream file("recording", std::ios::binary);
  if (!file) fail("Run this in the folder where fuzz_seeds wrote the file \"recording\".");
  return from_bytes<Recording>(Bytes(std::istreambuf_iterator(file), {}));
}

}  // namespace
}  // namespace liftwood::testing

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  using namespace liftwood::testing;
  static const Recording recording = saved_recording();
  is_refused([&] {
    liftwood::Reader reader({data, size});
    const size_t delivery = reader.next<uint16_t>() % recording.deliveries.size();
    recording.use_tally(recording.deliveries[delivery], reader.raw(size - sizeof(uint16_t)));
  });
  return 0;
}

// Plain mutations rarely shorten or lengthen a list and its count together, so this adds one that does.
#include <array>

#include "support.hpp"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t capacity);

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t capacity, unsigned seed) {
  constexpr auto kItemSizes = std::to_array<size_t>({1, 1, 2, 4, 8, 8, 8, 16, 24, 32, 40});
  constexpr size_t kCountBytes = sizeof(uint64_t);
  liftwood::testing::Random random(seed);
  if (size < kCountBytes || !random.one_in(3)) return LLVMFuzzerMutate(data, size, capacity);

  const size_t item = kItemSizes.at(random.below(kItemSizes.size()));
  for (size_t at = random.one_in(4) ? 0 : random.below(size); at + kCountBytes <= size; ++at) {
    const auto count = liftwood::from_bytes<uint64_t>({data + at, kCountBytes});
    const size_t first = at + kCountBytes;
    if (count == 0 || count > (size - first) / item) continue;
    const uint64_t wanted = random.one_in(3) ? 0 : count - 1 + (2 * random.below(2));
    std::string items(data + first, count * item);
    items.append(items, 0, item).resize(wanted * item);
    std::string changed(data, size);
    changed.replace(at, kCountBytes + (count * item), liftwood::to_bytes(wanted) + items);
    return changed.copy(data, capacity);
  }
  return LLVMFuzzerMutate(data, size, capacity);
}
// NOLINTEND(readability-identifier-naming)

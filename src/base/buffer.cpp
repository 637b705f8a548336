#include "base/buffer.hpp"

#include <sys/mman.h>

namespace liftwood {
namespace {

constexpr std::align_val_t kAlignment{64};
// Large buffers come straight from the system and go straight back, so that peak memory follows use.
constexpr size_t kMappedFrom = size_t{4} << 20U;

}  // namespace

void* allocate_bulk(size_t bytes) {
  if (bytes < kMappedFrom) return ::operator new(bytes, kAlignment);
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_bulk(void* memory, size_t bytes) noexcept {
  if (bytes < kMappedFrom) {
    ::operator delete(memory, kAlignment);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace liftwood

// A vector for bulk data: aligned for any SIMD width, and not zeroed when it grows.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace liftwood {

void* allocate_bulk(size_t bytes);
void free_bulk(void* memory, size_t bytes) noexcept;

template <class T>
struct BulkAllocator {
  using value_type = T;

  BulkAllocator() = default;
  template <class U>
  explicit BulkAllocator(const BulkAllocator<U>& /*other*/) {}

  T* allocate(size_t count) { return static_cast<T*>(allocate_bulk(count * sizeof(T))); }
  void deallocate(T* memory, size_t count) noexcept { free_bulk(memory, count * sizeof(T)); }
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
  bool operator==(const BulkAllocator&) const = default;
};

template <class T>
using Buffer = std::vector<T, BulkAllocator<T>>;

constexpr size_t divide_up(size_t count, size_t size) { return (count + size - 1) / size; }
constexpr size_t round_up(size_t count, size_t size) { return divide_up(count, size) * size; }

}  // namespace liftwood

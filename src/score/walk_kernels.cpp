#include "score/walk_kernels.hpp"

#include "base/simd.hpp"

namespace liftwood {
namespace {

using simd::Doubles;
using simd::Words;

constexpr size_t kWalks = 64;

struct Walks {
  alignas(64) uint64_t nodes[kWalks];
  alignas(64) uint64_t operands[kWalks];
  alignas(64) uint64_t routes[kWalks];
  alignas(64) double values[kWalks];
};

/// Keeps a loop scalar. Compilers would piece vectors together from its loads, which is slower.
uint64_t as_scalar(uint64_t word) {
  asm("" : "+r"(word));
  return word;
}

/// 1 where the route has the flag, else 0.
template <uint64_t Flag>
Words flag(const Words& routes) {
  return (routes >> __builtin_ctzll(Flag)) & Words(1);
}

Words where(const simd::Flags& condition, const Words& words) {
  return simd::to_bits(xsimd::select(condition, simd::from_bits(words), Doubles(0.0)));
}

Words in_right_set(const uint64_t* sets, const Words& operands, const Words& routes, const Doubles& values) {
  const Words among = Words(0) - flag<FlatNode::kAmong>(routes);
  const Words bins = where(values > 0.0, simd::to_bits(values + 0x1p52)) & among & Words(255);
  const Words words = Words::gather(sets, (operands & among & Words(UINT32_MAX)) + (bins >> 6));
  return (words >> (bins & Words(63))) & among & Words(1);
}

/// False once every walk is at a leaf.
[[gnu::always_inline]] inline bool decide(const uint64_t* sets, Walks& walks, size_t count) {
  Words ended(FlatNode::kLeftIsLeaf);
  for (size_t i = 0; i < count; i += Words::size) {
    const Words operands = Words::load_aligned(walks.operands + i);
    const Words routes = Words::load_aligned(walks.routes + i);
    const Doubles values = Doubles::load_aligned(walks.values + i);
    Words right = where(values > simd::from_bits(operands), Words(1)) |
                  where(values < simd::from_bits(operands), flag<FlatNode::kLessRight>(routes)) |
                  where(xsimd::isnan(values), flag<FlatNode::kMissingRight>(routes));
    if (sets != nullptr) right |= in_right_set(sets, operands, routes, values);
    ((routes & Words(UINT32_MAX)) + right).store_aligned(walks.nodes + i);
    ended &= routes >> right;
  }
  return xsimd::any(ended == Words(0));
}

void walk(WalkTrees trees, uint32_t* nodes, size_t count, auto value_of) {
  Walks walks;
  for (size_t first = 0; first < count; first += kWalks) {
    const size_t size = count - first < kWalks ? count - first : kWalks;
    for (size_t i = 0; i < size; ++i) walks.nodes[i] = nodes[first + i];
    for (size_t i = size; i % Words::size != 0; ++i) {
      walks.operands[i] = 0;
      walks.routes[i] = FlatNode::kLeftIsLeaf;
      walks.values[i] = 0;
    }
    do {
#pragma GCC unroll 8
      for (size_t i = 0; i < size; ++i) {
        const FlatNode step = trees.nodes[as_scalar(walks.nodes[i])];
        walks.operands[i] = step.operand;
        walks.routes[i] = step.route;
      }
#pragma GCC unroll 8
      for (size_t i = 0; i < size; ++i) {
        walks.values[i] =
            value_of(as_scalar(static_cast<uint16_t>(walks.routes[i] >> FlatNode::kFeatureShift)), first + i);
      }
    } while (decide(trees.right_sets, walks, size));
    for (size_t i = 0; i < size; ++i) nodes[first + i] = trees.leaf_numbers[walks.nodes[i]];
  }
}

void walk_rows(WalkTrees trees, const double* const* columns, uint32_t* nodes, size_t count) {
  walk(trees, nodes, count, [columns](size_t feature, size_t row) { return columns[feature][row]; });
}

void walk_row(WalkTrees trees, const double* const* columns, size_t row, uint32_t* nodes, size_t count) {
  walk(trees, nodes, count,
       [columns, row](size_t feature, size_t /*tree*/) { return columns[feature][row]; });
}

}  // namespace

template <>
const WalkKernels& kernels_built_for<WalkKernels, simd::kIsa>() {
  static constexpr WalkKernels kTable{.walk_rows = walk_rows, .walk_row = walk_row};
  return kTable;
}

}  // namespace liftwood

// Follows many walks down trees at once, a level at a time.
//
// Each level first copies the walks' nodes, then fetches their values, and then decides in registers. Kept
// apart, the loads of one stage wait for nothing, so the processor overlaps many cache misses.
#pragma once

#include <cstddef>
#include <cstdint>

namespace liftwood {

/// A node. A leaf leads to itself, so a walk that has ended can go on with the others.
struct FlatNode {
  static constexpr unsigned kFeatureShift = 32;
  static constexpr uint64_t kMissingRight = uint64_t{1} << 48U;
  static constexpr uint64_t kLessRight = uint64_t{1} << 49U;  // a split on equality
  static constexpr uint64_t kAmong = uint64_t{1} << 50U;
  static constexpr uint64_t kLeftIsLeaf = uint64_t{1} << 51U;
  static constexpr uint64_t kRightIsLeaf = kLeftIsLeaf << 1U;
  /// Under it, `operand` is a NaN to every comparison, and has a number in its low half.
  static constexpr uint64_t kNoThreshold = 0x7FF8'0000'0000'0000;

  uint64_t operand;  // the bits of the threshold; or where a set's words start
  uint64_t route;    // the left child, which the right one follows; above it the feature and the flags
};

struct WalkTrees {
  const FlatNode* nodes;
  const uint32_t* leaf_numbers;  // by node
  const uint64_t* right_sets;    // four words for each split on categories; null if there are none
};

struct WalkKernels {
  /// Replaces each node by the number of the leaf that it leads to. Walk i is that of row i.
  void (*walk_rows)(WalkTrees trees, const double* const* columns, uint32_t* nodes, size_t count);
  /// The same where all walks are of one row.
  void (*walk_row)(WalkTrees trees, const double* const* columns, size_t row, uint32_t* nodes, size_t count);
};

}  // namespace liftwood

// A block of rows laid out for growing trees, and the rows of one tree's nodes within it.
#pragma once

#include <functional>

#include "learn/growth.hpp"
#include "learn/histogram.hpp"

namespace liftwood {

/// Shared by all trees and threads.
struct GrowingRows {
  /// `tallies` is false if only leaves are to be filled.
  GrowingRows(const Growth& growth, const Block& rows, Runtime& runtime, bool tallies = true);

  const Growth& growth;
  Block block;  // each arm's rows together
  FeatureGroups layout;
  std::vector<size_t> arm_starts;
  Buffer<uint64_t> row_major;  // a word of bins for each row and group, so that a row is one cache miss
  Buffer<int32_t> coarse_values;
  Buffer<int32_t> coarse_weights;  // empty if they are all equal
  Buffer<int64_t> wide_values;
  Buffer<int64_t> wide_weights;  // likewise
};

/// Row numbers by arm, each ascending.
struct NodeRows {
  std::vector<std::span<uint32_t>> by_arm;

  [[nodiscard]] size_t size() const;
};

/// One thread's working memory. A NodeRows is valid until the next sample.
class TreeRows {
 public:
  using Visitor = std::function<void(Path, const NodeRows&)>;

  TreeRows(const GrowingRows& rows, Runtime& runtime) : rows_(rows), runtime_(runtime) {}

  NodeRows sample(size_t tree, Use use);
  std::array<NodeRows, 2> divide(const NodeRows& node, const Split& split);

  /// Visits the rows of each node that has no split yet.
  void route(const Sapling& sapling, const NodeRows& node, const Visitor& visit, Path path = kRoot);

  [[nodiscard]] Packing packing_for(const NodeRows& node) const;
  void tally(const NodeRows& node, std::span<const uint32_t> groups, Packing packing, Histogram& histogram);

  /// Appends one for each arm.
  void add_up(const NodeRows& node, std::vector<ArmTotal>& totals) const;

 private:
  void tally_arm(std::span<const uint32_t> rows, size_t arm, size_t first_place, Histogram& histogram,
                 Buffer<uint64_t>& scratch) const;

  const GrowingRows& rows_;
  Runtime& runtime_;
  Buffer<uint32_t> index_;
  Buffer<uint32_t> going_right_;
  std::vector<Buffer<uint64_t>> scratch_;
};

/// Groups that are gathered together: one cache line of a row.
inline constexpr size_t kGroupsAtOnce = 8;

}  // namespace liftwood

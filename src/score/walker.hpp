// Trees laid out for walking node by node: for a few rows, and below the levels that bitmaps cover.
#pragma once

#include "base/buffer.hpp"
#include "model/tree.hpp"
#include "score/walk_kernels.hpp"

namespace liftwood {

class Walker {
 public:
  /// `width` is the number of arms, padded.
  Walker(std::span<const Tree> trees, size_t width);

  /// A tree's nodes follow its root in their own order.
  [[nodiscard]] std::span<const uint32_t> roots() const { return roots_; }

  /// The values of all trees' leaves, by the numbers that walks end in.
  [[nodiscard]] const double* leaf_values() const { return leaf_values_.data(); }

  [[nodiscard]] WalkTrees trees() const {
    return {nodes_.data(), leaf_numbers_.data(), right_sets_.empty() ? nullptr : right_sets_.data()};
  }

 private:
  FlatNode flattened(const Tree& tree, const Node& split, uint32_t root);

  Buffer<FlatNode> nodes_;
  Buffer<uint32_t> leaf_numbers_;
  std::vector<uint64_t> right_sets_;
  std::vector<uint32_t> roots_;
  Buffer<double> leaf_values_;
};

}  // namespace liftwood

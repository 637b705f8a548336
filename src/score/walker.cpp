#include "score/walker.hpp"

#include <algorithm>
#include <bit>

#include "base/limits.hpp"

namespace liftwood {

Walker::Walker(std::span<const Tree> trees, size_t width) {
  size_t nodes = 0;
  for (const Tree& tree : trees) nodes += tree.nodes.size();
  nodes_.resize(nodes);
  leaf_numbers_.resize(nodes);
  leaf_values_.assign((nodes + trees.size()) / 2 * width, 0);

  uint32_t place = 0;
  uint32_t leaf = 0;
  for (const Tree& tree : trees) {
    const uint32_t root = roots_.emplace_back(place);
    const size_t arms = tree.values.size() / tree.leaves();
    for (const Node& node : tree.nodes) {
      nodes_[place] = node.is_leaf() ? FlatNode{FlatNode::kNoThreshold, FlatNode::kLeftIsLeaf | place}
                                     : flattened(tree, node, root);
      leaf_numbers_[place++] = leaf + node.next;
    }
    for (size_t i = 0; i < tree.leaves(); ++i, ++leaf) {
      for (size_t arm = 0; arm < arms; ++arm)
        leaf_values_[(leaf * width) + arm] = tree.values[(i * arms) + arm];
    }
  }
}

FlatNode Walker::flattened(const Tree& tree, const Node& split, uint32_t root) {
  static_assert(kMaxFeatures <= UINT16_MAX);
  FlatNode flat{.operand = std::bit_cast<uint64_t>(split.threshold),
                .route = (root + split.next) | (uint64_t{split.feature} << FlatNode::kFeatureShift) |
                         (tree.nodes[split.next].is_leaf() ? FlatNode::kLeftIsLeaf : 0) |
                         (tree.nodes[split.next + 1].is_leaf() ? FlatNode::kRightIsLeaf : 0) |
                         (split.missing_left != 0 ? 0 : FlatNode::kMissingRight) |
                         (split.kind == NodeKind::kEquals ? FlatNode::kLessRight : 0)};
  if (split.kind != NodeKind::kAmong) return flat;
  flat.operand = FlatNode::kNoThreshold | right_sets_.size();
  flat.route |= FlatNode::kAmong;
  BinSet left = tree.sets[split.set];
  left.add(0);  // the flag alone routes missing values
  for (const uint64_t word : left.words) right_sets_.push_back(~word);
  return flat;
}

}  // namespace liftwood

#include "score/walker.hpp"

#include <algorithm>

#include "base/limits.hpp"

namespace liftwood {

Walker::Walker(std::span<const Tree> trees, size_t width) {
  static_assert(kMaxFeatures <= UINT16_MAX);
  size_t nodes = 0;
  for (const Tree& tree : trees) nodes += tree.nodes.size();
  steps_.reserve(nodes);
  leaf_values_.assign((nodes + trees.size()) / 2 * width, 0);

  uint32_t leaves = 0;
  for (const Tree& tree : trees) {
    const uint32_t root = roots_.emplace_back(static_cast<uint32_t>(steps_.size()));
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) std::ranges::copy(tree.values_of(node), &leaf_values_[leaves * width]);
      const bool among = node.kind == NodeKind::kAmong;
      only_at_most_ = only_at_most_ && node.kind <= NodeKind::kAtMost;
      steps_.push_back({.threshold = among ? static_cast<double>(sets_.size() + node.set) : node.threshold,
                        .next = node.is_leaf() ? leaves++ : root + node.next,
                        .feature = static_cast<uint16_t>(node.feature),
                        .kind = node.kind,
                        .missing_left = node.missing_left});
    }
    sets_.insert(sets_.end(), tree.sets.begin(), tree.sets.end());
  }
}

template <bool OnlyAtMost>
void Walker::walk(std::span<Cursor> cursors, auto value_of, uint32_t* leaves) const {
  const Step* steps = steps_.data();
  while (!cursors.empty()) {
    size_t unfinished = 0;
    for (const Cursor cursor : cursors) {
      const Step& step = steps[cursor.node];
      const double value = value_of(step.feature, cursor.slot);
      // Arithmetic instead of branches: which way a row goes cannot be predicted.
      auto left = static_cast<uint32_t>(value <= step.threshold);
      if constexpr (!OnlyAtMost) {
        left &= static_cast<uint32_t>(step.kind != NodeKind::kEquals) |
                static_cast<uint32_t>(value >= step.threshold);
        if (step.kind == NodeKind::kAmong) {
          left = value >= 1 && sets_[static_cast<size_t>(step.threshold)].has(static_cast<size_t>(value));
        }
      }
      left |= static_cast<uint32_t>(std::isnan(value)) & step.missing_left;
      leaves[cursor.slot] = step.next;
      cursors[unfinished] = {step.next + 1 - left, cursor.slot};
      unfinished += static_cast<size_t>(step.kind != NodeKind::kLeaf);
    }
    cursors = cursors.first(unfinished);
  }
}

void Walker::walk_rows(std::span<Cursor> cursors, const double* const* columns, uint32_t* leaves) const {
  const auto value_of = [columns](size_t feature, size_t slot) { return columns[feature][slot]; };
  only_at_most_ ? walk<true>(cursors, value_of, leaves) : walk<false>(cursors, value_of, leaves);
}

void Walker::walk_row(std::span<Cursor> cursors, const double* const* columns, size_t row,
                      uint32_t* leaves) const {
  const auto value_of = [columns, row](size_t feature, size_t /*slot*/) { return columns[feature][row]; };
  only_at_most_ ? walk<true>(cursors, value_of, leaves) : walk<false>(cursors, value_of, leaves);
}

}  // namespace liftwood

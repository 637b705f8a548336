#include "model/foreign.hpp"

#include <algorithm>
#include <numeric>

#include "base/limits.hpp"

namespace liftwood {
namespace {

class TreeImporter {
 public:
  TreeImporter(const ForeignTree& from, size_t number, std::span<const uint32_t> place_of_feature,
               size_t arms)
      : from_(from),
        number_(number),
        place_of_feature_(place_of_feature),
        arms_(arms),
        reached_(from.kind.size()) {}

  Tree import() {
    const size_t size = from_.kind.size();
    if (size == 0) fail("Tree ", number_, " has no nodes.");
    for (const size_t other : {from_.feature.size(), from_.threshold.size(), from_.left.size(),
                               from_.right.size(), from_.missing_left.size()}) {
      if (other != size)
        fail("The arrays of tree ", number_, " differ in length: ", size, " and ", other, ".");
    }
    if (from_.value.size() != size * arms_) {
      fail("\"value\" of tree ", number_, " must be ", size, " nodes by ", arms_, " arms, but holds ",
           from_.value.size(), " numbers.");
    }
    reach(0);
    for (size_t i = 0; i < queue_.size(); ++i) {  // NOLINT(modernize-loop-convert): the queue grows
      at_ = queue_[i];
      tree_.nodes.push_back(from_.kind[at_] == 0 ? leaf() : split());
    }
    return std::move(tree_);
  }

 private:
  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... parts) const {
    fail("Node ", at_, " of tree ", number_, " ", parts..., ".");
  }

  void reach(int64_t child) {
    if (child < 0 || child >= std::ssize(reached_)) refuse("has the child ", child, ", outside the tree");
    if (reached_[child])
      refuse("has the child ", child, ", which is reached twice: a cycle or a shared node");
    reached_[child] = true;
    queue_.push_back(child);
  }

  Node leaf() {
    Node node;
    node.next = static_cast<uint32_t>(tree_.values.size() / arms_);
    for (const double value : from_.value.subspan(at_ * arms_, arms_)) {
      if (!(std::abs(value) <= 1e300)) refuse("has the value ", value);
      tree_.values.push_back(value);
    }
    return node;
  }

  Node split() {
    const int64_t kind = from_.kind[at_];
    const int64_t feature = from_.feature[at_];
    if (kind != 1 && kind != 2) refuse("has the kind ", kind, "; kinds are 0, 1 and 2");
    if (feature < 0 || feature >= std::ssize(place_of_feature_)) {
      refuse("has the feature ", feature, ", but there are ", place_of_feature_.size());
    }
    if (std::isnan(from_.threshold[at_])) refuse("has a threshold of NaN");
    Node node;
    node.kind = kind == 1 ? NodeKind::kAtMost : NodeKind::kEquals;
    node.feature = place_of_feature_[feature];
    node.threshold = from_.threshold[at_] + 0.0;
    node.missing_left = from_.missing_left[at_] != 0 ? 1 : 0;
    node.next = static_cast<uint32_t>(queue_.size());
    reach(from_.left[at_]);
    reach(from_.right[at_]);
    return node;
  }

  const ForeignTree& from_;
  size_t number_;
  std::span<const uint32_t> place_of_feature_;
  size_t arms_;
  std::vector<bool> reached_;
  std::vector<size_t> queue_;
  size_t at_ = 0;
  Tree tree_;
};

Arms arms_from(std::span<const GivenLabel> given) {
  Arms arms;
  for (const GivenLabel& arm : given) {
    if (arm.is_number != given[0].is_number)
      fail("The arms mix numbers and text, as in ", in_quotes(arm.text), ".");
    arms.labels.push_back(arm.text);
    arms.are_numbers = arm.is_number;
  }
  arms.rows.resize(arms.size());
  arms.dropped.resize(arms.size() + 1);
  arms.check();
  return arms;
}

}  // namespace

Model model_from_arrays(std::span<const ForeignTree> trees, std::span<const std::string> features,
                        std::span<const GivenLabel> arms) {
  if (trees.empty() || trees.size() > kMaxTrees)
    fail("There must be 1 to ", kMaxTrees, " trees, not ", trees.size(), ".");
  if (features.empty() || features.size() > kMaxFeatures) {
    fail("There must be 1 to ", kMaxFeatures, " features, not ", features.size(), ".");
  }
  size_t bytes = 0;
  for (const ForeignTree& tree : trees)
    bytes += (tree.kind.size() * sizeof(Node)) + (tree.value.size_bytes() / 2);
  if (bytes > kMaxModelBytes)
    fail("The trees would take ", bytes, " bytes; the most is ", kMaxModelBytes, ".");

  Model model;
  model.manifest.arms = arms_from(arms);
  std::vector<uint32_t> order(features.size());
  std::iota(order.begin(), order.end(), 0U);
  std::ranges::sort(order, [&](uint32_t a, uint32_t b) { return features[a] < features[b]; });
  std::vector<uint32_t> place_of_feature(features.size());
  for (uint32_t place = 0; place < order.size(); ++place) {
    const std::string& name = features[order[place]];
    if (place > 0 && name == features[order[place - 1]])
      fail("The feature ", in_quotes(name), " is named twice.");
    place_of_feature[order[place]] = place;
    model.manifest.features.emplace_back().name = name;
  }

  model.ensemble.base.resize(arms.size());
  model.ensemble.divisor = static_cast<double>(trees.size());
  for (size_t i = 0; i < trees.size(); ++i) {
    model.ensemble.trees.push_back(TreeImporter(trees[i], i, place_of_feature, arms.size()).import());
  }
  return model;
}

}  // namespace liftwood

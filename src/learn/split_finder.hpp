// A node's best split, from its histogram.
#pragma once

#include "learn/growth.hpp"
#include "learn/histogram.hpp"

namespace liftwood {

/// The best split among the features searched so far.
class Choice {
 public:
  /// With a side for the values that the node never saw.
  [[nodiscard]] const std::optional<Split>& split() const { return routed_; }

 private:
  friend class SplitFinder;

  std::optional<Split> best_;  // as the total order compares it
  std::optional<Split> routed_;
};

class SplitFinder {
 public:
  SplitFinder(const Growth& growth, const FeatureGroups& layout);

  /// The groups that hold an offered feature. No flags offer all.
  [[nodiscard]] std::vector<uint32_t> groups_needed(std::span<const uint8_t> offered) const;

  void search(const Histogram& histogram, std::span<const uint8_t> offered, Choice& choice);

 private:
  void search_categories(const GroupTally& tally, size_t lane, uint32_t feature, std::optional<Split>& best);

  const Growth& growth_;
  const FeatureGroups& layout_;
  double value_unit_;
  Buffer<int64_t> reordered_;
};

}  // namespace liftwood

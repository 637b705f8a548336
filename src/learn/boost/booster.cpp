#include "learn/boost/booster.hpp"

#include <algorithm>
#include <map>

#include "learn/boost/residuals.hpp"

namespace liftwood {
namespace {

/// With more arms than this, only a tree's root tries every pattern.
constexpr size_t kFewArms = 4;
/// No Newton step on a link's scale is trusted beyond this.
constexpr double kLongestLinkStep = 1.5;

TreeRows::Chooser among(std::span<const uint32_t> chosen) {
  return [chosen](size_t begin, size_t end, Buffer<uint32_t>& rows) {
    rows.insert(rows.end(), std::ranges::lower_bound(chosen, begin), std::ranges::lower_bound(chosen, end));
  };
}

size_t outputs_of(const BinnedRows& rows, const Problem& problem) { return problem.contrasts ? rows.arm_starts.size() - 1 : 1; }

class Booster {
 public:
  Booster(const BinnedRows& rows, const Problem& problem, const BoostStyle& style, const Draw& draw, ProvenTerms& proven,
          Runtime& runtime)
      : rows_(rows), problem_(problem), style_(style), draw_(draw), proven_(proven), arms_(outputs_of(rows, problem)),
        patterns_(arms_), residuals_(problem), units_(residuals_.units()),
        growing_(rows, {.packed = residuals_.words()}, runtime), routed_(rows, {}, runtime),
        finder_(rows, arms_, units_, {style.strictness, style.min_rows, style.strictness > 0 ? residuals_.rows_for_a_mean() : 0}, proven),
        histograms_(style.max_depth + 2) {
    fit_.base.assign(arms_, residuals_.start());
  }

  TreeSum run() {
    struct Mark {
      double loss;
      size_t round, tables, trees;
      std::vector<double> base;
    } best{.loss = std::numeric_limits<double>::infinity()};
    for (size_t idle = 0;; ++round_) {
      if (stale_) measure_root();
      if (style_.patience == 0 || residuals_.held_out_loss() < best.loss) {
        best = {residuals_.held_out_loss(), round_, fit_.tables.size(), fit_.trees.size(), fit_.base};
      }
      if (round_ == style_.rounds || residuals_.noise() <= 0 || round_ - best.round > style_.patience + waited_) break;
      stale_ = add_term();
      idle = stale_ ? 0 : idle + 1;
      waited_ = best.round == round_ ? 0 : waited_;
      waited_ += stale_ ? 0 : 1;
      if (idle > (style_.explores ? explored_at_most() : (is_random() ? style_.patience : 0))) break;
    }
    fit_.tables.resize(best.tables);
    fit_.trees.resize(best.trees);
    fit_.base = best.base;
    TreeSum merged;
    merged.add(fit_, 1);
    return merged;
  }

 private:
  using Offsets = std::vector<double>;  // by arm

  [[nodiscard]] bool is_random() const { return style_.subsample < 1 || style_.max_features < rows_.features.size(); }
  /// Every other try takes the next feature in turn, so this is enough to try each, up to a point.
  [[nodiscard]] size_t explored_at_most() const { return std::min<size_t>(rows_.features.size(), 32) * (proven_.empty() ? 1 : 2); }

  NodeRows training_root() {
    if (style_.subsample == 1) return growing_.start(among(problem_.training), problem_.contrasts);
    const Draw sample = draw_.nested("rows", round_);
    sampled_.clear();
    std::ranges::copy_if(problem_.training, std::back_inserter(sampled_),
                         [&](uint32_t row) { return sample.uniform(rows_.block.keys()[row]) < style_.subsample; });
    return growing_.start(among(sampled_), problem_.contrasts);
  }

  /// An arm's weight and sum over the bins of one feature that are, or are not, in a set.
  [[nodiscard]] BinMean total(const Histogram& histogram, uint32_t feature, size_t arm, const BinSet& set, bool inside) const {
    const uint32_t group = rows_.layout.group_of_feature[feature];
    const std::vector<uint32_t>& lanes = rows_.layout.groups[group].features;
    const GroupTally tally = histogram.tally(group, units_);
    const int64_t* words = tally.words + (arm * tally.bins * kLanes) + (std::ranges::find(lanes, feature) - lanes.begin());
    int64_t word = 0;
    for (size_t bin = 0; bin < tally.bins; ++bin) word += set.has(bin) == inside ? words[bin * kLanes] : 0;
    const CoarseTotal sum = unpack({.words = &word, .units = units_}, 0);
    return {static_cast<double>(sum.rows) * units_.count, static_cast<double>(sum.sum) * units_.value};
  }

  [[nodiscard]] double step(double newton) const {
    return problem_.link == Link::kIdentity ? newton : std::clamp(newton, -kLongestLinkStep, kLongestLinkStep);
  }

  /// Tallies the root, and moves each arm's constant to its mean. Terms do not depend on those constants.
  void measure_root() {
    if (round_ > 0) residuals_.refresh();
    growing_.tally(training_root(), rows_.layout.all, Packing::kOneWord, root_);
    for (size_t arm = 0; arm < arms_; ++arm) {
      const BinMean all = total(root_, 0, arm, {}, false);
      const double shift = all.weight > 0 ? step(all.sum / all.weight) : 0;
      fit_.base[arm] += shift;
      for_rows_of(arm, [&](size_t row) { residuals_.fits()[row] += shift; });
    }
    if (round_ == 0 && arms_ > 1 && !centred_) {
      centred_ = true;
      residuals_.refresh();
      measure_root();
      return;
    }
    finder_.set_noise(residuals_.noise());
    if (style_.curve_rate > 0 && !curves_) curves_.emplace(rows_.features, rows_.layout, root_, units_);
    if (curves_) curves_->measure(root_);
    root_term_.reset();
    root_searched_ = false;
  }

  void for_rows_of(size_t arm, auto visit) const {
    const size_t end = arms_ == 1 ? rows_.block.rows : rows_.arm_starts[arm + 1];
    for (size_t row = rows_.arm_starts[arm]; row < end; ++row) visit(row);
  }

  [[nodiscard]] std::vector<uint8_t> offered(Path path) const {
    return draw_features(draw_.nested("features", round_).nested("node", path), style_.max_features, rows_.features.size());
  }

  /// False if nothing was worth adding.
  bool add_term() {
    if (is_random() && root_searched_) measure_root();
    if (!root_searched_ && style_.max_depth > 0) root_term_ = finder_.best_split(root_, patterns_.all(), offered(kRoot));
    const std::optional<Term> curve = curves_ && !root_searched_ ? finder_.best_curve(*curves_) : std::nullopt;
    root_searched_ = true;
    if (curve && (!root_term_ || curve->margin >= root_term_->margin)) {
      add_curve(*curve);
      return true;
    }
    if (root_term_ && !(style_.explores && round_ % 2 == 1)) return add_tree(*root_term_);
    return (style_.explores && add_tree(random_root())) || (root_term_ && add_tree(*root_term_));
  }

  /// Weak terms are shrunk toward zero by the share of their gain that noise would explain.
  [[nodiscard]] double trust(double freedom, double gain) const {
    return style_.strictness == 0 ? 1 : (gain > 2 * freedom ? 1 - (2 * freedom / gain) : 0);
  }

  void add_curve(const Term& term) {
    finder_.note(term);
    TreeSum::Table& table = fit_.tables.emplace_back(curves_->table(term.feature, term.family, term.pattern, root_));
    double longest = 0;
    for (const double value : table.values) longest = std::max(longest, std::abs(value));
    const double shortened = longest > 0 ? std::min(1.0, 2 * step(longest) / longest) : 1;
    for (double& value : table.values) value *= style_.curve_rate * trust(term.freedom / 2, term.gain) * shortened;
    const uint8_t* bins = rows_.block.feature(term.feature);
    for (size_t arm = 0; arm < arms_; ++arm) {
      for_rows_of(arm, [&, fits = residuals_.fits()](size_t row) { fits[row] += table.values[(bins[row] * arms_) + arm]; });
    }
  }

  /// A split near the middle of a feature that has proved itself, or of the next in turn.
  Term random_root() {
    const Draw random = draw_.nested("explore", round_);
    Term term{.pattern = patterns_.all()[random.below(0, patterns_.all().size())]};
    double share = 0.5;
    if (!proven_.empty() && (explored_ + round_) % 4 != 0 && random.uniform(3) < 0.67) {
      std::tie(term.feature, term.pattern) = proven_[random.below(1, proven_.size())];
      share = 0.05 + (0.9 * random.uniform(2));
    } else {
      term.feature = static_cast<uint32_t>((draw_.below(0, rows_.features.size()) + explored_++) % rows_.features.size());
    }
    const Feature& feature = rows_.features[term.feature];
    if (feature.boundaries.empty()) return term;
    const auto candidate = static_cast<size_t>(share * static_cast<double>(feature.boundaries.size()));
    term.split = number_split(term.feature, feature, candidate, false, 0);
    return term;
  }

  bool add_tree(const Term& root) {
    if (!root.split) return false;
    forks_.clear();
    leaves_.clear();
    cleared_ = 0;
    histograms_[0] = root_;
    const NodeRows rows = training_root();
    grow(kRoot, root, rows, 0, Offsets(arms_));
    if (cleared_ == 0) return false;

    Sapling sapling;
    sapling.graft(forks_);
    Tree& tree = fit_.trees.emplace_back(sapling.skeleton());
    std::vector<uint64_t> leaf_rows;
    for (const auto& [path, leaf] : leaves_) {
      tree.values.insert(tree.values.end(), leaf.offsets.begin(), leaf.offsets.end());
      leaf_rows.push_back(leaf.rows.size());
      for (size_t arm = 0; arm < arms_ && style_.subsample == 1; ++arm) residuals_.shift(leaf.rows.by_arm[arm], leaf.offsets[arm]);
    }
    for (size_t i = tree.nodes.size(); i-- > 0;) {
      Node& node = tree.nodes[i];
      node.rows = node.is_leaf() ? leaf_rows[node.next] : tree.nodes[node.next].rows + tree.nodes[node.next + 1].rows;
    }
    const auto shift = [&](std::span<const uint32_t> others) {
      routed_.route(sapling, routed_.start(among(others), problem_.contrasts), [&](Path path, const NodeRows& node) {
        for (size_t arm = 0; arm < arms_; ++arm) residuals_.shift(node.by_arm[arm], leaves_[path].offsets[arm]);
      });
    };
    if (style_.subsample < 1) shift(problem_.training);
    if (style_.patience > 0) shift(problem_.held_out);
    return true;
  }

  /// What a split adds to the offsets of its left and right child.
  std::array<Offsets, 2> offsets_below(const Term& term, const Split& split, const Histogram& histogram, const Offsets& above) {
    std::vector<Estimate> differences(arms_);
    std::array<double, 2> weights{};
    for (size_t arm = 0; arm < arms_; ++arm) {
      const BinMean left = total(histogram, term.feature, arm, split.left, true);
      const BinMean right = total(histogram, term.feature, arm, split.left, false);
      weights[0] += left.weight;
      weights[1] += right.weight;
      if (left.weight <= 0 || right.weight <= 0) continue;
      differences[arm] = {(left.sum / left.weight) - (right.sum / right.weight), left.weight * right.weight / (left.weight + right.weight)};
    }
    std::vector<double> values(arms_);
    const double gain = patterns_.fit(term.pattern, differences, values) / residuals_.noise();
    const double rate = style_.tree_rate * trust(patterns_.freedom(term.pattern), gain);
    std::array<Offsets, 2> below{above, above};
    for (size_t arm = 0; arm < arms_ && gain > 0; ++arm) {
      below[0][arm] += rate * step(values[arm] * weights[1] / (weights[0] + weights[1]));
      below[1][arm] -= rate * step(values[arm] * weights[0] / (weights[0] + weights[1]));
    }
    return below;
  }

  /// The node's histogram is histograms_[slot], and later slots are free.
  void grow(Path path, const Term& term, const NodeRows& node, size_t slot, const Offsets& above) {
    if (!term.split) return;
    forks_.push_back({path, *term.split});
    finder_.note(term);
    cleared_ += term.margin > 0 ? 1 : 0;
    const auto offsets = offsets_below(term, *term.split, histograms_[slot], above);
    const auto children = growing_.divide(node, *term.split);
    const size_t smaller = children[1].size() < children[0].size() ? 1 : 0;
    const bool deeper = depth_of(path) + 1 < style_.max_depth;
    if (deeper) {
      growing_.tally(children[smaller], rows_.layout.all, Packing::kOneWord, histograms_[slot + 1]);
      histograms_[slot].subtract(histograms_[slot + 1]);
    }
    std::vector<size_t> patterns = patterns_.all();
    if (arms_ > kFewArms || (term.margin > 0 || !proven_.empty())) {
      std::erase_if(patterns, [&](size_t other) { return other != term.pattern && (arms_ <= kFewArms ? term.margin > 0 : other != patterns_.free()); });
    }
    for (const size_t side : {smaller, 1 - smaller}) {
      const Path child = (2 * path) + side;
      const size_t child_slot = side == smaller ? slot + 1 : slot;
      const auto next = deeper ? finder_.best_split(histograms_[child_slot], patterns, offered(child)) : std::nullopt;
      if (!next) {
        leaves_[child] = {children[side], offsets[side]};
        continue;
      }
      // A feature that only matters together with another is proved by it.
      if (term.margin <= 0) finder_.note({.feature = term.feature, .pattern = next->pattern, .freedom = next->freedom, .gain = next->gain / 2, .split = term.split});
      grow(child, *next, children[side], child_slot, offsets[side]);
    }
  }

  struct Leaf {
    NodeRows rows;
    Offsets offsets;
  };

  const BinnedRows& rows_;
  const Problem& problem_;
  const BoostStyle& style_;
  Draw draw_;
  ProvenTerms& proven_;
  size_t arms_;
  Patterns patterns_;
  Residuals residuals_;
  Units units_;
  TreeRows growing_;
  TreeRows routed_;
  TermFinder finder_;
  std::vector<Histogram> histograms_;
  Histogram root_;
  std::optional<Curves> curves_;
  std::optional<Term> root_term_;
  std::vector<uint32_t> sampled_;
  std::vector<Sapling::Fork> forks_;
  std::map<Path, Leaf> leaves_;
  TreeSum fit_;
  size_t round_ = 0;
  size_t waited_ = 0;  // rounds since the best one that added nothing
  size_t explored_ = 0;
  size_t cleared_ = 0;  // splits of this tree that cleared their hurdles
  bool stale_ = true;
  bool centred_ = false;
  bool root_searched_ = false;
};

}  // namespace

TreeSum boost(const BinnedRows& rows, const Problem& problem, const BoostStyle& style, const Draw& draw,
              ProvenTerms& proven, Runtime& runtime) {
  return Booster(rows, problem, style, draw, proven, runtime).run();
}

TreeSum fit_lines(const BinnedRows& rows, const Problem& problem, Runtime& runtime) {
  const size_t arms = outputs_of(rows, problem);
  const Residuals residuals(problem);
  TreeRows tree_rows(rows, {.packed = residuals.words()}, runtime);
  Histogram root;
  tree_rows.tally(tree_rows.start(among(problem.training), problem.contrasts), rows.layout.all, Packing::kOneWord, root);
  Curves curves(rows.features, rows.layout, root, residuals.units());
  curves.measure(root);
  TreeSum lines{.base = std::vector<double>(arms)};
  for (size_t feature = 0; feature < rows.features.size(); ++feature) {
    if (curves.has(feature)) lines.tables.push_back(curves.table(feature, Curves::kFamilies[0], Patterns(arms).free(), root));
  }
  return lines;
}

}  // namespace liftwood

#include "score/bitmap_plan.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace liftwood {
namespace {

constexpr size_t kCutsPerColumn = kMaxBins - 1;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Thresholds t such that a value goes left exactly if an odd number of them have value <= t.
void edges_of(const Tree& tree, const Node& node, const Feature& feature, std::vector<double>& edges) {
  edges.clear();
  if (node.kind == NodeKind::kAmong) {
    const BinSet& set = tree.sets[node.set];
    for (size_t bin = 1; bin < feature.bins(); ++bin) {
      const bool next = bin + 1 < feature.bins() && set.has(bin + 1);
      if (set.has(bin) != next) edges.push_back(static_cast<double>(bin));
    }
    if (edges.empty()) edges.push_back(0);
    return;
  }
  edges.push_back(node.threshold);
  if (node.kind == NodeKind::kEquals && node.threshold > -kInfinity) {
    edges.push_back(std::nextafter(node.threshold, -kInfinity));
  }
}

/// The top of a tree as a full tree, in which a leaf stands in for the children that it lacks.
struct Shape {
  std::vector<uint32_t> tested;
  std::vector<uint32_t> exits{0};
  unsigned levels = 0;

  explicit Shape(const Tree& tree) {
    for (; levels < kBitmapLevels && !ends_in_leaves(tree); ++levels) {
      const size_t first = tested.size();
      tested.insert(tested.end(), exits.begin(), exits.end());
      exits.clear();
      for (const uint32_t index : std::span(tested).subspan(first)) {
        const Node& node = tree.nodes[index];
        exits.push_back(node.is_leaf() ? index : node.next + 1);
        exits.push_back(node.is_leaf() ? index : node.next);
      }
    }
  }

  [[nodiscard]] bool ends_in_leaves(const Tree& tree) const {
    return std::ranges::all_of(exits, [&](uint32_t index) { return tree.nodes[index].is_leaf(); });
  }
};

class Compiler {
 public:
  Compiler(BitmapPlan& plan, std::span<const Feature> features)
      : plan_(plan), features_(features), cuts_(features.size()), first_column_(features.size()) {}

  void note_cuts(const Tree& tree, const Shape& shape) {
    size_t compounds = 0;
    for (const uint32_t index : shape.tested) {
      const Node& node = tree.nodes[index];
      if (node.is_leaf()) continue;
      edges_of(tree, node, features_[node.feature], edges_);
      std::vector<double>& cuts = cuts_[node.feature];
      cuts.insert(cuts.end(), edges_.begin(), edges_.end());
      compounds += edges_.size() > 1 ? 1 : 0;
      if (cuts.size() + kMaxBins > cuts.capacity()) sort_distinct(cuts);
    }
    most_compounds_ = std::max(most_compounds_, compounds);
  }

  void lay_out_columns() {
    reserve(1);
    for (uint32_t feature = 0; feature < cuts_.size(); ++feature) {
      sort_distinct(cuts_[feature]);
      first_column_[feature] = plan_.columns.size();
      for (std::span<const double> rest = cuts_[feature]; !rest.empty();) {
        const auto count = static_cast<unsigned>(std::min(rest.size(), kCutsPerColumn));
        const ColumnBitmaps shape{.highs = (count / 16) + 2, .lows = std::min(count + 1, 16U)};
        const uint32_t offset = reserve((2 * shape.highs) + shape.lows);
        plan_.columns.push_back({feature, NumberBinner(rest.first(count)), shape, offset});
        rest = rest.subspan(count);
      }
    }
    compounds_offset_ = reserve(most_compounds_ + 1);  // a test reads one bitmap past its own
    plan_.terms_offset = reserve(0);
  }

  void add_top(const Tree& tree, Shape shape, size_t width) {
    BitmapPlan::Top& top = plan_.tops.emplace_back();
    top.levels = shape.levels;
    top.tests.reserve(shape.tested.size());
    for (const uint32_t index : shape.tested) top.tests.push_back(test_for(tree, tree.nodes[index], top));
    if (shape.ends_in_leaves(tree)) {
      top.exit_values.assign(shape.exits.size() * width, 0);
      for (size_t i = 0; i < shape.exits.size(); ++i) {
        std::ranges::copy(tree.values_of(tree.nodes[shape.exits[i]]), &top.exit_values[i * width]);
      }
    }
    top.exit_nodes = std::move(shape.exits);
  }

 private:
  static void sort_distinct(std::vector<double>& cuts) {
    std::ranges::sort(cuts);
    cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
    cuts.reserve((2 * cuts.size()) + (4 * kMaxBins));
  }

  uint32_t reserve(size_t bitmaps) {
    const size_t offset = plan_.bytes;
    plan_.bytes += bitmaps * kBitmapBytes;
    LIFTWOOD_ASSERT(plan_.bytes <= UINT32_MAX);
    return static_cast<uint32_t>(offset);
  }

  [[nodiscard]] BitmapTest at_most(uint32_t feature, double threshold, bool missing_left) const {
    const size_t place = std::ranges::lower_bound(cuts_[feature], threshold) - cuts_[feature].begin();
    const auto& column = plan_.columns[first_column_[feature] + (place / kCutsPerColumn)];
    const size_t bin = (place % kCutsPerColumn) + 1;
    const size_t high = (missing_left ? 0 : column.shape.highs) + (bin / 16);
    const size_t low = (size_t{2} * column.shape.highs) + (bin % 16);
    return {static_cast<uint32_t>(column.offset + (high * kBitmapBytes)),
            static_cast<uint32_t>(column.offset + (low * kBitmapBytes))};
  }

  BitmapTest test_for(const Tree& tree, const Node& node, BitmapPlan::Top& top) {
    if (node.is_leaf()) return {};
    edges_of(tree, node, features_[node.feature], edges_);
    if (edges_.size() == 1) return at_most(node.feature, edges_[0], node.missing_left != 0);

    const auto offset = static_cast<uint32_t>(compounds_offset_ + (top.compounds.size() * kBitmapBytes));
    BitmapPlan::Compound& compound = top.compounds.emplace_back();
    compound.offset = offset;
    for (const double edge : edges_) {
      const BitmapTest term = at_most(node.feature, edge, compound.terms.empty() && node.missing_left != 0);
      const auto [known, added] = term_offsets_.try_emplace((uint64_t{term.high} << 32U) | term.low, 0);
      if (added) {
        known->second = reserve(1);
        plan_.terms.push_back(term);
      }
      compound.terms.push_back(known->second);
    }
    return {.high = offset, .low = 0};
  }

  BitmapPlan& plan_;
  std::span<const Feature> features_;
  std::vector<std::vector<double>> cuts_;
  std::vector<size_t> first_column_;
  std::vector<double> edges_;
  std::unordered_map<uint64_t, uint32_t> term_offsets_;
  size_t most_compounds_ = 0;
  uint32_t compounds_offset_ = 0;
};

}  // namespace

BitmapPlan::BitmapPlan(std::span<const Tree> trees, std::span<const Feature> features, size_t width) {
  Compiler compiler(*this, features);
  std::vector<Shape> shapes;
  for (const Tree& tree : trees) compiler.note_cuts(tree, shapes.emplace_back(tree));
  compiler.lay_out_columns();
  for (size_t i = 0; i < trees.size(); ++i) compiler.add_top(trees[i], std::move(shapes[i]), width);
}

}  // namespace liftwood

#include "score/standard_errors.hpp"

#include <array>
#include <cmath>

namespace liftwood {
namespace {

constexpr size_t kFewestPairs = 10;

struct Spread {
  double sum = 0;  // of the pairs' means
  double squares = 0;
  double within = 0;  // the squares of half of each pair's difference
};

/// The difference of two noisy estimates can be negative, and a variance cannot. This follows the mean of
/// a normal belief cut off at 0: about the estimate when that is large, and 0.8 of its noise at 0.
double positive_part(double estimate, double noise) {
  return (estimate + std::sqrt((estimate * estimate) + (2.56 * noise * noise))) / 2;
}

double standard_error(const Spread& spread, double pairs) {
  const double between = std::max(0.0, spread.squares - (spread.sum * spread.sum / pairs)) / (pairs - 1);
  const double within = spread.within / pairs;
  const double noise = std::sqrt(2 * ((between * between) + (within * within)) / pairs);
  // A forest of finitely many pairs has their sampling noise too.
  return std::sqrt(positive_part(between - within, noise) + (between / pairs));
}

}  // namespace

NewCategories effects_with_errors(const Scorer& scorer, const Batch& batch, Runtime& runtime, double* out) {
  const Model& model = scorer.model();
  if (model.paired_trees < 2 * kFewestPairs) {
    fail(
        "Standard errors for each row need method \"forest\" with honest trees, a subsample of at most 0.5, "
        "and an ",
        "even number of trees from ", 2 * kFewestPairs, ".");
  }
  const size_t offers = model.manifest.arms.size() - 1;
  const size_t trees = model.ensemble.trees.size();
  const double pairs = static_cast<double>(model.paired_trees) / 2;
  return scorer.score(batch, runtime, [&](const ScoredTile& tile) {
    const size_t rows = tile.rows.count;
    std::vector<Spread> spreads(rows * offers);
    std::array<std::array<const double*, kTileRows>, 2> leaves;
    for (size_t tree = trees - model.paired_trees; tree < trees; tree += 2) {
      tile.scorer.find_leaves(tree, tile.features, rows, leaves[0].data());
      tile.scorer.find_leaves(tree + 1, tile.features, rows, leaves[1].data());
      Spread* spread = spreads.data();
      for (size_t row = 0; row < rows; ++row) {
        for (size_t arm = 1; arm <= offers; ++arm, ++spread) {
          // Leaves hold a tree's values over the number of trees, so this is half of a tree's effect.
          const auto half = [&](const double* leaf) { return (leaf[arm] - leaf[0]) * pairs; };
          const double first = half(leaves[0][row]);
          const double second = half(leaves[1][row]);
          spread->sum += first + second;
          spread->squares += (first + second) * (first + second);
          spread->within += (first - second) * (first - second);
        }
      }
    }
    double* written = out + (tile.rows.begin * offers * 2);
    for (size_t i = 0; i < spreads.size(); ++i) {
      const double* scores = tile.row(i / offers);
      written[2 * i] = scores[(i % offers) + 1] - scores[0];
      written[(2 * i) + 1] = standard_error(spreads[i], pairs);
    }
  });
}

}  // namespace liftwood

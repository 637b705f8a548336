// Scores batches of the user's table with a model.
#pragma once

#include <functional>

#include "base/runtime.hpp"
#include "score/forest.hpp"
#include "score/tile_reader.hpp"

namespace liftwood {

/// Some rows of a batch, just scored.
struct ScoredTile {
  RowRange rows;
  const double* scores;  // the outcome under each arm
  size_t width;          // doubles from one row's scores to the next
  const double* const* features;
  TileScorer& scorer;

  [[nodiscard]] const double* row(size_t i) const { return scores + (i * width); }
};

/// By feature, the rows whose category training never met.
using NewCategories = std::vector<uint64_t>;

/// Any number of threads may share one. The model must outlive it.
class Scorer {
 public:
  explicit Scorer(const Model& model);
  ~Scorer();

  [[nodiscard]] const Model& model() const { return model_; }

  /// The batch starts with the model's features, in order. Calls `visit` from several threads.
  NewCategories score(const Batch& batch, Runtime& runtime,
                      const std::function<void(const ScoredTile&)>& visit) const;

  /// Writes rows x arms outcomes.
  NewCategories predict(const Batch& batch, Runtime& runtime, double* outcomes) const;

  /// Writes each row's best arm, and columns of batch.rows values: the outcome under each arm, and then
  /// the effect of each arm but the control.
  NewCategories transform(const Batch& batch, Runtime& runtime, uint8_t* recommended, double* columns) const;

  /// Features as TileScorer takes them, one value each.
  void predict_row(std::span<const double> features, double* outcomes) const;

 private:
  struct Workspace {
    TileReader reader;
    TileScorer scorer;
  };
  /// Borrows an idle workspace, so that small calls allocate nothing.
  class Loan;

  const Model& model_;
  CompiledForest forest_;
  FeatureReading reading_;
  mutable std::atomic<Workspace*> idle_ = nullptr;
};

/// The best arm under the policy; ties go to the earlier one.
uint8_t recommend(const Policy& policy, std::span<const double> outcomes);

}  // namespace liftwood

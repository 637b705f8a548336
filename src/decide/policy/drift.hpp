// Compares the rows being scored with those of training, one feature at a time.
#pragma once

#include <variant>

#include "base/runtime.hpp"
#include "manifest/binner.hpp"
#include "model/model.hpp"

namespace liftwood {

struct Drift {
  size_t feature = 0;
  double stability_index = 0;  // the sum over groups of (share now - share then) x log(their ratio)
  std::string group;           // whose share changed most, in words
  double share_in_training = 0;
  double share_now = 0;
};

/// Counts rows in groups: missing, and either about ten ranges of equal size or the categories.
/// The model must outlive it.
class DriftCounter {
 public:
  explicit DriftCounter(const Model& model);

  /// The batch starts with the model's features.
  void add(const Batch& batch, Runtime& runtime);

  /// What has been counted, for another counter of the same model to add.
  [[nodiscard]] std::vector<uint64_t> counts() const;
  void add_counts(std::span<const uint64_t> counts);

  /// The features that moved both by enough to matter and by more than chance would move them, most first.
  [[nodiscard]] std::vector<Drift> drifted() const;

 private:
  struct Groups {
    size_t feature;
    std::vector<double> boundaries;
    std::variant<NumberBinner, CategoryBinner> binner;
    std::vector<uint64_t> in_training;
    std::vector<uint64_t> now;
  };

  static void count(Groups& groups, const Column& column, size_t rows);
  [[nodiscard]] std::string name_of(const Groups& groups, size_t group) const;

  const Model& model_;
  std::vector<Groups> features_;
};

}  // namespace liftwood

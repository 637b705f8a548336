// Values to bins. Training and scoring both come through here, so they agree at every boundary.
#pragma once

#include <span>

#include "base/buffer.hpp"
#include "manifest/bin_kernels.hpp"
#include "manifest/manifest.hpp"
#include "table/labels.hpp"

namespace liftwood {

class NumberBinner {
 public:
  /// At most 254 boundaries, ascending.
  explicit NumberBinner(std::span<const double> boundaries = {});

  /// 0 for missing, else 1 + the count of boundaries below the value.
  void bin(std::span<const double> values, uint8_t* bins) const;

 private:
  BinGrid grid_;
  std::vector<uint8_t> first_bin_;
  std::vector<double> upper_;
  Buffer<float> heap_;
};

class CategoryBinner {
 public:
  explicit CategoryBinner(const Feature& feature) : feature_(&feature), index_(feature.categories) {}

  /// Returns how many of the labels training never met. `column` is where they came from.
  uint64_t bin(const Column& column, std::span<const Label> labels, uint8_t* bins) const;

 private:
  const Feature* feature_;
  LabelIndex index_;
};

/// Throws unless the labels are all missing: the feature was of the other kind in training.
void refuse_other_kind(const Feature& feature, std::span<const Label> labels);

}  // namespace liftwood

// Follows rows down trees one node at a time: for a few rows, and below the levels that bitmaps cover.
// Many walks advance in turn, so that the processor overlaps their loads.
#pragma once

#include "base/buffer.hpp"
#include "model/tree.hpp"

namespace liftwood {

class Walker {
 public:
  /// A walk in progress, and where its leaf is to be written.
  struct Cursor {
    uint32_t node;
    uint32_t slot;
  };

  /// `width` is the number of arms, padded.
  Walker(std::span<const Tree> trees, size_t width);

  [[nodiscard]] uint32_t root(size_t tree) const { return roots_[tree]; }

  /// The values of all trees' leaves, by the numbers that walks end in.
  [[nodiscard]] const double* leaf_values() const { return leaf_values_.data(); }

  /// Each cursor's slot is its row in the columns.
  void walk_rows(std::span<Cursor> cursors, const double* const* columns, uint32_t* leaves) const;

  /// All cursors are for one row.
  void walk_row(std::span<Cursor> cursors, const double* const* columns, size_t row, uint32_t* leaves) const;

 private:
  struct Step {
    double threshold;  // or the number of a set
    uint32_t next;
    uint16_t feature;
    NodeKind kind;
    uint8_t missing_left;
  };

  template <bool OnlyAtMost>
  void walk(std::span<Cursor> cursors, auto value_of, uint32_t* leaves) const;

  Buffer<Step> steps_;
  std::vector<BinSet> sets_;
  std::vector<uint32_t> roots_;
  Buffer<double> leaf_values_;
  bool only_at_most_ = true;
};

}  // namespace liftwood

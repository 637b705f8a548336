// Scoring a tile of rows with one bit a row.
//
// A bitmap holds a yes or no for each row of the tile. Each binned column becomes a few bitmaps for
// "high nibble below h" and "low nibble at most l", from which any split is one logic instruction. Every
// node near a tree's root is tested for all rows at once, the answers of the levels above select among
// them, and the answers of all levels, transposed, are each row's exit from those levels.
#pragma once

#include <cstddef>
#include <cstdint>

namespace liftwood {

inline constexpr size_t kTileRows = 512;
/// Doubles from one column of a tile to the next: not a power of two, or all would share a cache set.
inline constexpr size_t kColumnStride = kTileRows + 8;
inline constexpr size_t kBitmapBytes = kTileRows / 8;
inline constexpr unsigned kBitmapLevels = 8;

/// The rows in bitmap[high] | (bitmap[high + 1] & bitmap[low]). Both are offsets in bytes.
struct BitmapTest {
  uint32_t high = 0;
  uint32_t low = 0;
};

/// Where the bitmaps of a column with the given number of bins lie, counted from its first.
struct ColumnBitmaps {
  unsigned highs = 0;  // "high nibble below h" with the missing rows, and then as many without them
  unsigned lows = 0;   // after those
};

struct ScoreKernels {
  void (*index_column)(const uint8_t* bins, ColumnBitmaps shape, uint8_t* first_bitmap);
  /// Writes the results of the tests to consecutive bitmaps.
  void (*run_tests)(const uint8_t* bitmaps, const BitmapTest* tests, size_t count, uint8_t* results);
  /// The exclusive or of the bitmaps at the given offsets.
  void (*combine)(const uint8_t* bitmaps, const uint32_t* offsets, size_t count, uint8_t* result);
  /// `tests` is a full tree, level by level, with a node's left child second. Each bit of an exit, from
  /// the highest of `levels`, is 1 for left.
  void (*find_exits)(const uint8_t* bitmaps, const BitmapTest* tests, unsigned levels, uint8_t* exits);
  /// Adds tables[t][exits[t][row]] to sums[row], tree after tree. An entry is `width` doubles: 2, 4 or a
  /// multiple of 8. Rows are rounded up to 8.
  void (*add_exits)(const uint8_t* exits, const double* const* tables, size_t trees, size_t width,
                    size_t rows, double* sums);
  /// The same for trees of more leaves than a byte can number.
  void (*add_leaves)(const uint32_t* leaves, const double* const* tables, size_t trees, size_t width,
                     size_t rows, double* sums);
  /// Adds table[leaves[t]] to one row's sums, tree after tree.
  void (*add_row)(const uint32_t* leaves, const double* table, size_t trees, size_t width, double* sums);
  /// sums = clamp(sums / divisor + base), with `base` as wide as a row, or repeated up to 8.
  void (*finish)(double* sums, size_t rows, size_t width, const double* base, double divisor, double lowest,
                 double highest);
  /// Rows of `count` adjacent values, `stride` values apart, to columns kColumnStride apart.
  void (*to_columns)(const double* first, size_t stride, size_t count, size_t rows, double* columns);
};

}  // namespace liftwood

#include "score/score_kernels.hpp"

#include <type_traits>

#include "base/simd.hpp"

namespace liftwood {
namespace {

using simd::Doubles;
using simd::Words;

constexpr size_t kRegisterBytes = Words::size * sizeof(uint64_t);

Words load(const uint8_t* address) { return Words::load_aligned(reinterpret_cast<const uint64_t*>(address)); }
void store(const Words& words, uint8_t* address) {
  words.store_aligned(reinterpret_cast<uint64_t*>(address));
}
Words choose(const Words& which, const Words& yes, const Words& no) { return no ^ (which & (yes ^ no)); }

template <unsigned Distance>
[[gnu::always_inline]] inline void swap_bit_blocks(Words* r, uint64_t low_bits) {
  const Words mask(low_bits);
#pragma GCC unroll 8
  for (unsigned i = 0; i < 8; ++i) {
    if ((i & Distance) != 0) continue;
    const Words first = r[i];
    r[i] = choose(mask, first, r[i + Distance] << Distance);
    r[i + Distance] = choose(mask, first >> Distance, r[i + Distance]);
  }
}

/// In each byte position, bit i of register j trades places with bit j of register i.
[[gnu::always_inline]] inline void transpose_bits(Words* registers) {
  swap_bit_blocks<1>(registers, 0x5555'5555'5555'5555);
  swap_bit_blocks<2>(registers, 0x3333'3333'3333'3333);
  swap_bit_blocks<4>(registers, 0x0F0F'0F0F'0F0F'0F0F);
}

/// at_most[k] has the rows whose four bits make a number up to k.
[[gnu::always_inline]] inline void nibbles_at_most(const Words* bits, Words* at_most) {
  at_most[0] = ~Words(0);
#pragma GCC unroll 4
  for (unsigned bit = 0; bit < 4; ++bit) {
    const Words clear = ~bits[bit];
#pragma GCC unroll 8
    for (unsigned k = 0; k < 1U << bit; ++k) {
      at_most[k + (1U << bit)] = clear | at_most[k];
      at_most[k] = clear & at_most[k];
    }
  }
}

void index_column(const uint8_t* bins, ColumnBitmaps shape, uint8_t* first_bitmap) {
  for (size_t part = 0; part < kBitmapBytes; part += kRegisterBytes) {
    Words bits[8];
    for (size_t i = 0; i < 8; ++i) bits[i] = load(bins + (i * kBitmapBytes) + part);
    transpose_bits(bits);
    Words low[16];
    Words high[17];
    high[0] = Words(0);
    nibbles_at_most(bits, low);
    nibbles_at_most(bits + 4, high + 1);
    const Words present = ~(low[0] & high[1]);
    uint8_t* out = first_bitmap + part;
    for (size_t h = 0; h < shape.highs; ++h) {
      store(high[h], out + (h * kBitmapBytes));
      store(high[h] & present, out + ((shape.highs + h) * kBitmapBytes));
    }
    for (size_t l = 0; l < shape.lows; ++l)
      store(low[l], out + ((size_t{2} * shape.highs + l) * kBitmapBytes));
  }
}

[[gnu::always_inline]] inline Words run_test(const uint8_t* bitmaps, const BitmapTest& test) {
  const uint8_t* high = bitmaps + test.high;
  return load(high) | (load(high + kBitmapBytes) & load(bitmaps + test.low));
}

void run_tests(const uint8_t* bitmaps, const BitmapTest* tests, size_t count, uint8_t* results) {
  for (size_t i = 0; i < count; ++i) {
    for (size_t part = 0; part < kBitmapBytes; part += kRegisterBytes) {
      store(run_test(bitmaps + part, tests[i]), results + (i * kBitmapBytes) + part);
    }
  }
}

void combine(const uint8_t* bitmaps, const uint32_t* offsets, size_t count, uint8_t* result) {
  for (size_t part = 0; part < kBitmapBytes; part += kRegisterBytes) {
    Words rows(0);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; ++i) rows ^= load(bitmaps + part + offsets[i]);
    store(rows, result + part);
  }
}

/// Each row's answer from whichever of 2^Level tests its earlier answers lead to.
template <unsigned Level>
[[gnu::always_inline]] inline Words answer(const uint8_t* bitmaps, const BitmapTest* tests,
                                           const Words* above) {
  if constexpr (Level == 0) {
    return run_test(bitmaps, *tests);
  } else {
    const Words right = answer<Level - 1>(bitmaps, tests, above + 1);
    return choose(*above, answer<Level - 1>(bitmaps, tests + (1U << (Level - 1)), above + 1), right);
  }
}

template <unsigned Level>
[[gnu::always_inline]] inline void answer_levels(const uint8_t* bitmaps, const BitmapTest* tests,
                                                 unsigned levels, Words* answers) {
  if constexpr (Level < kBitmapLevels) {
    if (Level == levels) return;
    answers[Level] = answer<Level>(bitmaps, tests + (1U << Level) - 1, answers);
    answer_levels<Level + 1>(bitmaps, tests, levels, answers);
  }
}

void find_exits(const uint8_t* bitmaps, const BitmapTest* tests, unsigned levels, uint8_t* exits) {
  for (size_t part = 0; part < kBitmapBytes; part += kRegisterBytes) {
    Words answers[kBitmapLevels];
    for (Words& each : answers) each = Words(0);
    answer_levels<0>(bitmaps + part, tests, levels, answers);
    Words bits[8];
    for (size_t i = 0; i < 8; ++i) bits[i] = answers[7 - i];
    transpose_bits(bits);
    // The low bits of each byte are zero, so none crosses into its neighbour.
    const auto unused = static_cast<int32_t>(8 - levels);
    for (size_t i = 0; i < 8; ++i) store(bits[i] >> unused, exits + (i * kBitmapBytes) + part);
  }
}

template <size_t Width>
using Lanes = std::conditional_t<(Width < Doubles::size), xsimd::make_sized_batch_t<double, Width>, Doubles>;

/// Runs body(vector type, width), the width being a constant where it is small.
void with_width(size_t width, auto body) {
  if (width == 2) return body(Lanes<2>(0), std::integral_constant<size_t, 2>());
  if (width == 4) return body(Lanes<4>(0), std::integral_constant<size_t, 4>());
  if (width == 8) return body(Doubles(0), std::integral_constant<size_t, 8>());
  body(Doubles(0), width);
}

template <class Exit>
void add_exits(const Exit* exits, const double* const* tables, size_t trees, size_t any_width, size_t rows,
               double* sums) {
  with_width(any_width, [=]<class Vector>(Vector /*type*/, auto width) {
    for (size_t row = 0; row < rows; row += 8) {
      for (size_t arm = 0; arm < width; arm += Vector::size) {
        double* first = sums + (row * width) + arm;
        Vector totals[8];
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i) totals[i] = Vector::load_aligned(first + (i * width));
        for (size_t tree = 0; tree < trees; ++tree) {
          const double* table = tables[tree] + arm;
          const Exit* exit = exits + (tree * kTileRows) + row;
#pragma GCC unroll 8
          for (size_t i = 0; i < 8; ++i) totals[i] += Vector::load_aligned(table + (exit[i] * width));
        }
#pragma GCC unroll 8
        for (size_t i = 0; i < 8; ++i) totals[i].store_aligned(first + (i * width));
      }
    }
  });
}

void add_row(const uint32_t* leaves, const double* table, size_t trees, size_t any_width, double* sums) {
  with_width(any_width, [=]<class Vector>(Vector /*type*/, auto width) {
    for (size_t arm = 0; arm < width; arm += Vector::size) {
      auto total = Vector::load_aligned(sums + arm);
      for (size_t tree = 0; tree < trees; ++tree)
        total += Vector::load_aligned(table + (leaves[tree] * width) + arm);
      total.store_aligned(sums + arm);
    }
  });
}

void finish(double* sums, size_t rows, size_t width, const double* base, double divisor, double lowest,
            double highest) {
  const size_t period = width < 8 ? 8 : width;
  for (size_t first = 0; first < rows * width; first += period) {
    for (size_t i = 0; i < period; i += Doubles::size) {
      const Doubles score =
          (Doubles::load_aligned(sums + first + i) / divisor) + Doubles::load_unaligned(base + i);
      const Doubles raised = xsimd::select(score < lowest, Doubles(lowest), score);
      xsimd::select(score > highest, Doubles(highest), raised).store_aligned(sums + first + i);
    }
  }
}

void to_columns(const double* first, size_t stride, size_t count, size_t rows, double* columns) {
  using Side = Lanes<4>;
  constexpr size_t kSide = Side::size;
  constexpr size_t kRowsAtOnce = 16;  // two whole cache lines of each column
  const size_t block_rows = rows - (rows % kRowsAtOnce);
  const size_t block_columns = count - (count % kSide);
  for (size_t top = 0; top < block_rows; top += kRowsAtOnce) {
    for (size_t column = 0; column < block_columns; column += kSide) {
      for (size_t row = top; row < top + kRowsAtOnce; row += kSide) {
        Side square[kSide];
        for (size_t i = 0; i < kSide; ++i)
          square[i] = Side::load_unaligned(first + ((row + i) * stride) + column);
        xsimd::transpose(square, square + kSide);
        for (size_t i = 0; i < kSide; ++i)
          square[i].store_aligned(columns + ((column + i) * kColumnStride) + row);
      }
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t column = row < block_rows ? block_columns : 0; column < count; ++column) {
      columns[(column * kColumnStride) + row] = first[(row * stride) + column];
    }
  }
}

}  // namespace

template <>
const ScoreKernels& kernels_built_for<ScoreKernels, simd::kIsa>() {
  static constexpr ScoreKernels kTable{.index_column = index_column,
                                       .run_tests = run_tests,
                                       .combine = combine,
                                       .find_exits = find_exits,
                                       .add_exits = add_exits<uint8_t>,
                                       .add_leaves = add_exits<uint32_t>,
                                       .add_row = add_row,
                                       .finish = finish,
                                       .to_columns = to_columns};
  return kTable;
}

}  // namespace liftwood

#include "manifest/bin_kernels.hpp"

#include "base/simd.hpp"

namespace liftwood {
namespace {

using simd::Doubles;

constexpr size_t kChunk = 256;

void locate(const BinGrid& grid, const double* values, size_t count, uint64_t* cells) {
  const Doubles origin(grid.origin);
  const Doubles scale(grid.cells_per_unit);
  const Doubles last(grid.last_cell);
  const Doubles rounder(0x1p52);  // adding it leaves the nearest integer in the low bits
  const auto cells_of = [&](const Doubles& x) {
    const Doubles inside = xsimd::min(xsimd::max((x - origin) * scale, Doubles(0.0)), last);
    const Doubles cell = xsimd::select(xsimd::isnan(x), last + 1.0, inside) + rounder;
    return xsimd::bitwise_cast<uint64_t>(cell ^ rounder);
  };
  size_t i = 0;
  for (; i + Doubles::size <= count; i += Doubles::size) {
    cells_of(Doubles::load_unaligned(values + i)).store_unaligned(cells + i);
  }
  for (; i < count; ++i) cells[i] = cells_of(Doubles(values[i])).first();
}

template <unsigned Steps>
void search(const BinGrid& grid, const double* values, size_t count, uint8_t* __restrict bins) {
  const uint8_t* first_bin = grid.first_bin;
  const double* upper = grid.upper;
  alignas(64) uint64_t cells[kChunk];
  for (size_t done = 0; done < count; done += kChunk) {
    const size_t size = count - done < kChunk ? count - done : kChunk;
    locate(grid, values + done, size, cells);
#pragma GCC unroll 4
    for (size_t i = 0; i < size; ++i) {
      size_t bin = first_bin[cells[i]];
      for (size_t half = size_t{1} << Steps >> 1U; half > 0; half >>= 1U) {
        bin += static_cast<size_t>(values[done + i] > upper[bin + half - 1]) * half;
      }
      bins[done + i] = static_cast<uint8_t>(bin);
    }
  }
}

void bin(const BinGrid& grid, const double* values, size_t count, uint8_t* bins) {
  static constexpr decltype(&search<0>) kSearches[] = {search<0>, search<1>, search<2>, search<3>, search<4>,
                                                       search<5>, search<6>, search<7>, search<8>};
  kSearches[grid.steps](grid, values, count, bins);
}

}  // namespace

template <>
const BinKernels& kernels_built_for<BinKernels, simd::kIsa>() {
  static constexpr BinKernels kTable{.locate = locate, .bin = bin};
  return kTable;
}

}  // namespace liftwood

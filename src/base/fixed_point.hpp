// Sums over rows are integers, so that their order cannot matter.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

namespace liftwood {

__extension__ using Int128 = __int128;
__extension__ using UInt128 = unsigned __int128;

/// Rounds to the nearest integer, ties to even, without calling libm. Needs |value| < 2^63.
inline int64_t round_to_integer(double value) {
  constexpr double kWholeAbove = 0x1p52;
  const double shift = std::copysign(std::abs(value) < kWholeAbove ? kWholeAbove : 0.0, value);
  return static_cast<int64_t>((value + shift) - shift);
}

/// A power-of-two scale between real numbers and integers.
struct Scale {
  /// 2^61 for a row leaves room for 2^66 rows in 128 bits.
  static constexpr int kWideBits = 61;

  double per_unit = 1;

  /// The finest scale under which magnitudes up to `bound` stay below 2^bits.
  static Scale fitting(double bound, int bits = kWideBits) {
    int exponent = 0;
    std::frexp(bound, &exponent);
    return {std::ldexp(1.0, std::min(bits - exponent, 1000))};
  }

  [[nodiscard]] int64_t fixed(double value) const { return round_to_integer(value * per_unit); }
  [[nodiscard]] double real(Int128 total) const { return static_cast<double>(total) / per_unit; }

  void fields(auto& io) { io(per_unit); }
};

/// The sum of term(i) for i below count, the same in any order of the terms.
double order_free_sum(size_t count, auto term) {
  double largest = 0;
  for (size_t i = 0; i < count; ++i) largest = std::max(largest, std::abs(term(i)));
  const Scale scale = Scale::fitting(largest);
  Int128 total = 0;
  for (size_t i = 0; i < count; ++i) total += scale.fixed(term(i));
  return scale.real(total);
}

}  // namespace liftwood

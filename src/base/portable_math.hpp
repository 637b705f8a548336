// Logarithms and powers that give the same bits everywhere, which libm's do not. Good to about 1e-14.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

namespace liftwood {

inline constexpr double kLogOfTwo = 0.6931471805599453;

/// For positive, normal numbers: one double, or a register of them given its casts to and from bits.
template <class Real>
[[gnu::always_inline]] inline Real portable_log(const Real& x, auto to_bits, auto from_bits) {
  constexpr uint64_t kRootOfHalf = 0x3FE6'A09E'667F'3BCD;
  constexpr uint64_t kOne = 0x3FF0'0000'0000'0000;
  constexpr uint64_t kTwoToThe52 = 0x4330'0000'0000'0000;
  // x = 2^e m with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
  const auto biased = (to_bits(x) + (kOne - kRootOfHalf)) >> 52;
  const Real m = from_bits(to_bits(x) + kOne - (biased << 52));
  const Real e = from_bits(biased | kTwoToThe52) - (0x1p52 + 1023);
  const Real t = (m - 1.0) / (m + 1.0);
  Real series(1.0 / 17);
  for (int odd = 15; odd > 0; odd -= 2) series = (series * (t * t)) + (1.0 / odd);
  return (e * kLogOfTwo) + (2.0 * t * series);
}

/// Likewise, for arguments within 700 of zero.
template <class Real>
[[gnu::always_inline]] inline Real portable_exp(const Real& x, auto to_bits, auto from_bits) {
  constexpr double kRounder = 0x1.8p52;
  const Real shifted = (x * (1 / kLogOfTwo)) + kRounder;
  const Real rest = x - ((shifted - kRounder) * kLogOfTwo);
  Real series(1.0);
#pragma GCC unroll 11
  for (int n = 11; n > 0; --n) series = 1.0 + (series * (rest * (1.0 / n)));
  return series * from_bits((to_bits(shifted) + uint64_t{1023}) << 52);
}

inline constexpr auto kDoubleToBits = [](double value) { return std::bit_cast<uint64_t>(value); };
inline constexpr auto kBitsToDouble = [](uint64_t bits) { return std::bit_cast<double>(bits); };

inline double portable_log(double x) { return portable_log(x, kDoubleToBits, kBitsToDouble); }

/// Arguments beyond 700 either way count as 700.
inline double portable_exp(double x) {
  return portable_exp(std::clamp(x, -700.0, 700.0), kDoubleToBits, kBitsToDouble);
}

}  // namespace liftwood

// Guards for totals that arrive as bytes, so that a damaged one is refused before it can overflow.
#pragma once

#include <vector>

#include "base/archive.hpp"

namespace liftwood {

/// A row adds less than 2^63, and there are fewer than 2^34. That leaves room to add 2^29 such totals.
inline void expect_row_total(Int128 total) {
  constexpr Int128 kLargest = Int128{1} << 97U;
  expect_sound(total >= -kLargest && total <= kLargest, "total");
}

/// For totals that may fill their type, such as sums of products.
template <class Integer>
void add_checked(Integer& total, Integer more) {
  if (__builtin_add_overflow(total, more, &total)) expect_sound(false, "total");
}

template <class Integer>
void add_checked(std::vector<Integer>& totals, const std::vector<Integer>& more) {
  expect_sound(totals.size() == more.size(), "tally size");
  for (size_t i = 0; i < totals.size(); ++i) add_checked(totals[i], more[i]);
}

}  // namespace liftwood

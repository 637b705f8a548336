// Totals that arrive as bytes. A damaged one is refused before it can overflow.
#pragma once

#include <algorithm>
#include <vector>

#include "engine/pass.hpp"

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

/// Totals that are a list of others.
template <class Item>
struct Several {
  std::vector<Item> items;

  Several& operator+=(const Several& other) {
    add_each(items, other.items);
    return *this;
  }
  void fields(auto& io) { io(items); }
  void check() const {
    if constexpr (std::is_same_v<Item, Int128>) std::ranges::for_each(items, expect_row_total);
  }
};

}  // namespace liftwood

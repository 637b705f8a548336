// Single stored values, for the readers of numbers and of labels.
#pragma once

#include <cstring>

#include "base/fixed_point.hpp"
#include "table/column.hpp"

namespace liftwood {

/// NumPy and Arrow both allow buffers that are not aligned.
template <class T>
T load(const char* address) {
  T value;
  std::memcpy(&value, address, sizeof(T));
  return value;
}

inline bool holds_integers(Storage storage) {
  return storage >= Storage::kBool && storage <= Storage::kUInt64;
}

/// The unscaled value of a row, where holds_integers().
Int128 integer_at(const Column& column, size_t row);

std::string integer_text(Int128 value);

/// The double nearest to unscaled / 10^decimals, so that every unit of one value gives the same bits.
double scaled_to_double(Int128 unscaled, int decimals);

}  // namespace liftwood

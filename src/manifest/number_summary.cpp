#include "manifest/number_summary.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "base/archive.hpp"
#include "base/hash.hpp"
#include "base/limits.hpp"

namespace liftwood {
namespace {

constexpr uint64_t kSignBit = uint64_t{1} << 63U;

/// Neighbouring cells land far apart under Fibonacci hashing, so most are found at the first try.
size_t home_slot(uint64_t prefix, size_t slots) { return ((prefix * kGoldenRatio) >> 32U) * slots >> 32U; }

void absorb(Cell& cell, const Cell& more) {
  cell.lowest = std::min(cell.lowest, more.lowest);
  cell.highest = std::max(cell.highest, more.highest);
  cell.rows += more.rows;
}

}  // namespace

uint64_t ordered_key(double value) {
  const auto bits = std::bit_cast<uint64_t>(value + 0.0);
  return bits ^ (-(bits >> 63U) | kSignBit);
}

double value_of_key(uint64_t key) {
  return std::bit_cast<double>((key & kSignBit) != 0 ? key ^ kSignBit : ~key);
}

void NumberSummary::Counter::place(const Cell& cell) {
  const uint64_t prefix = cell.lowest >> shift;
  for (size_t slot = home_slot(prefix, slots.size());; slot = (slot + 1) & (slots.size() - 1)) {
    if (slots[slot] == 0) {
      cells.push_back(cell);
      slots[slot] = static_cast<uint16_t>(cells.size());
      return;
    }
    if (Cell& found = cells[slots[slot] - 1]; found.lowest >> shift == prefix) {
      absorb(found, cell);
      return;
    }
  }
}

void NumberSummary::Counter::rebuild() {
  slots.assign(std::bit_ceil((std::min<size_t>(2 * cells.size(), stretch.capacity) + 4) * 4), 0);
  const std::vector<Cell> old = cells;
  cells.clear();
  for (const Cell& cell : old) place(cell);
}

void NumberSummary::Counter::add_cell(const Cell& cell) {
  if (cells.size() * 4 >= slots.size()) rebuild();
  if (cells.size() == stretch.capacity) cells.reserve(stretch.capacity + 1);
  place(cell);
  while (cells.size() > stretch.capacity) {
    ++shift;
    rebuild();
  }
}

void NumberSummary::Counter::add_keys(std::span<const uint64_t> keys) {
  for (size_t i = 0; i < keys.size(); ++i) {
    const uint32_t ignored = shift;
    const std::span<const uint16_t> table = slots;
    Cell* const known = cells.data();
    for (; i < keys.size() && !table.empty(); ++i) {
      const uint64_t key = keys[i];
      const size_t index = table[home_slot(key >> ignored, table.size())];
      if (index == 0 || (known[index - 1].lowest ^ key) >> ignored != 0) break;
      absorb(known[index - 1], {key, key, 1});
    }
    if (i < keys.size()) add_cell({keys[i], keys[i], 1});
  }
}

NumberSummary::NumberSummary(std::span<const Stretch> stretches) : counters_(stretches.size()) {
  for (size_t i = 0; i < stretches.size(); ++i) counters_[i].stretch = stretches[i];
  check();
}

void NumberSummary::add(std::span<const double> values) {
  std::array<uint64_t, 512> buffer;
  while (!values.empty()) {
    const size_t taken = std::min(values.size(), buffer.size());
    size_t count = 0;
    for (const double value : values.first(taken)) {
      buffer[count] = ordered_key(value);
      count += std::isnan(value) ? 0 : 1;
    }
    values = values.subspan(taken);
    const std::span<const uint64_t> keys(buffer.data(), count);
    if (counters_.size() == 1) {
      counters_[0].add_keys(keys);
      continue;
    }
    for (const uint64_t key : keys) {
      std::ranges::lower_bound(counters_, key, {}, [](const Counter& counter) {
        return counter.stretch.last;
      })->add_cell({key, key, 1});
    }
  }
}

NumberSummary& NumberSummary::operator+=(const NumberSummary& other) {
  expect_sound(counters_.size() == other.counters_.size(), "summary");
  for (size_t i = 0; i < counters_.size(); ++i) {
    counters_[i].shift = std::max(counters_[i].shift, other.counters_[i].shift);
    counters_[i].rebuild();
    for (const Cell& cell : other.counters_[i].cells) counters_[i].add_cell(cell);
  }
  return *this;
}

std::vector<Cell> NumberSummary::cells() const {
  std::vector<Cell> all;
  for (const Counter& counter : counters_) all.insert(all.end(), counter.cells.begin(), counter.cells.end());
  std::ranges::sort(all, {}, &Cell::lowest);
  return all;
}

void NumberSummary::check() const {
  expect_sound(!counters_.empty() && counters_.back().stretch.last == Stretch().last, "summary");
  for (const Counter& counter : counters_) {
    const uint64_t capacity = counter.stretch.capacity;
    expect_sound(capacity >= 2 && capacity <= 2 * Stretch::kFullCapacity &&
                     counter.cells.size() <= capacity && counter.shift < 64,
                 "summary");
    for (const Cell& cell : counter.cells)
      expect_sound(cell.lowest <= cell.highest && cell.rows > 0 && cell.rows <= kMaxArms * kMaxRows, "cell");
  }
}

}  // namespace liftwood

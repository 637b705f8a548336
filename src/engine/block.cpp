#include "engine/block.hpp"

#include <cstring>

#include "base/limits.hpp"

namespace liftwood {
namespace {

template <class AnyBlock>
auto all_series(AnyBlock& block) {
  std::vector<decltype(block.bins.data())> all;
  all.reserve(block.bins.size() + block.series.size());
  for (auto& series : block.bins) all.push_back(&series);
  for (auto& series : block.series) all.push_back(&series);
  return all;
}

/// A block with the same fields as `model` and room for `rows`.
Block shaped_like(const Block& model, size_t rows) {
  Block block = model;
  block.rows = rows;
  block.fingerprint = {};
  for (Series* series : all_series(block)) {
    if (series->width() > 0) *series = Series(rows, series->width());
  }
  return block;
}

void gather(const char* from, std::span<const uint32_t> chosen, auto width, char* __restrict to) {
  for (size_t i = 0; i < chosen.size(); ++i) std::memcpy(to + (i * width), from + (chosen[i] * width), width);
}

}  // namespace

Series Series::select(std::span<const uint32_t> chosen) const {
  if (width_ == 0) return {};
  Series series(chosen.size(), width_);
  if (width_ == 1) {
    gather(as<char>(), chosen, std::integral_constant<size_t, 1>(), series.as<char>());
  } else if (width_ == 8) {
    gather(as<char>(), chosen, std::integral_constant<size_t, 8>(), series.as<char>());
  } else if (width_ == 16) {
    gather(as<char>(), chosen, std::integral_constant<size_t, 16>(), series.as<char>());
  } else {
    gather(as<char>(), chosen, width_, series.as<char>());
  }
  return series;
}

Block Block::select(std::span<const uint32_t> chosen) const {
  Block block = *this;
  block.rows = chosen.size();
  block.fingerprint = {};
  for (Series* each : all_series(block)) *each = each->select(chosen);
  return block;
}

size_t Block::row_bytes() const {
  size_t bytes = 0;
  for (const Series* each : all_series(*this)) bytes += each->width();
  return bytes;
}

BlockPtr concatenate(std::vector<BlockPtr> parts) {
  LIFTWOOD_ASSERT(!parts.empty());
  if (parts.size() == 1) return parts.front();
  size_t rows = 0;
  for (const BlockPtr& part : parts) {
    // Before allocating: a part without rows can claim any width.
    expect_sound(part->row_bytes() == parts.front()->row_bytes(), "block");
    rows += part->rows;
  }
  if (rows > kMaxBlockRows) fail("One task cannot hold ", rows, " rows.");

  Block whole = shaped_like(*parts.front(), rows);
  const auto targets = all_series(whole);
  size_t done = 0;
  for (BlockPtr& part : parts) {
    const auto sources = all_series(*part);
    expect_sound(sources.size() == targets.size(), "block");
    for (size_t i = 0; i < sources.size(); ++i) {
      const size_t width = sources[i]->width();
      expect_sound(width == targets[i]->width(), "block");
      if (width * part->rows == 0) continue;
      std::memcpy(targets[i]->as<char>() + (done * width), sources[i]->as<char>(), part->rows * width);
    }
    done += part->rows;
    whole.fingerprint += part->fingerprint;
    part.reset();
  }
  return shared(std::move(whole));
}

void Block::write(Writer& writer) const {
  writer(uint64_t{rows}, fingerprint, uint64_t{bins.size()});
  for (const Series* each : all_series(*this)) {
    writer(static_cast<uint32_t>(each->width()));
    writer.raw(each->as<char>(), rows * each->width());
  }
}

Block Block::read(Reader& reader) {
  Block block;
  block.rows = reader.next<uint64_t>();
  block.fingerprint = reader.next<Fingerprint>();
  const auto features = reader.next<uint64_t>();
  expect_sound(block.rows <= kMaxBlockRows && features <= kMaxFeatures, "block size");
  block.bins.resize(features);
  for (Series* each : all_series(block)) {
    const auto width = reader.next<uint32_t>();
    if (width == 0) continue;
    const std::string_view bytes = reader.raw(block.rows, width);
    *each = Series(block.rows, width);
    bytes.copy(each->as<char>(), bytes.size());
  }
  return block;
}

}  // namespace liftwood

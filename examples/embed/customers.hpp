// A made-up experiment as an Arrow stream. A real program gets its stream from Arrow, DuckDB or a database
// driver; this one fills the structs itself, so that the example needs no other library.
#pragma once

#include <algorithm>
#include <array>
#include <liftwood/liftwood.hpp>
#include <random>

namespace example {

/// The offer helps the young, and everyone in the north. It must outlive its streams and batches.
class Customers {
 public:
  explicit Customers(int64_t rows) {
    std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): the same table every time
    for (int64_t row = 0; row < rows; ++row) {
      age_.push_back(static_cast<double>(18 + (random() % 60)));
      spend_.push_back(static_cast<double>(random() % 4000) / 4);
      offer_.push_back(static_cast<double>(random() % 2));
      const std::string_view region = kRegions[random() % kRegions.size()];
      region_text_ += region;
      region_ends_.push_back(static_cast<int32_t>(region_text_.size()));
      const double effect = (age_.back() < 40 ? 2 : -1) + (region == "north" ? 3 : 0);
      profit_.push_back(static_cast<double>(random() % 8) + (offer_.back() * effect));
    }
    add_column(0, "age", "g", age_.data());
    add_column(1, "offer", "g", offer_.data());
    add_column(2, "profit", "g", profit_.data());
    add_column(3, "region", "u", region_ends_.data(), region_text_.data());
    add_column(4, "spend", "g", spend_.data());
  }
  Customers(const Customers&) = delete;
  Customers& operator=(const Customers&) = delete;

  [[nodiscard]] int64_t rows() const { return std::ssize(age_); }

  /// The features of one row, in the order of their names.
  [[nodiscard]] std::array<liftwood::RowValue, 3> row(size_t i) const {
    const size_t length = region_ends_[i + 1] - region_ends_[i];
    return {age_[i], std::string_view(region_text_).substr(region_ends_[i], length), spend_[i]};
  }

  ArrowSchema schema() {
    return {"+s", "", nullptr, 0, kColumns, field_pointers_.data(), nullptr, mark_released, nullptr};
  }

  ArrowArray batch(int64_t first, int64_t count) {
    return {count,         0,      first, 1, kColumns, &no_nulls_, column_pointers_.data(), nullptr,
            mark_released, nullptr};
  }

  ArrowArrayStream stream() {
    return {.get_schema =
                [](ArrowArrayStream* self, ArrowSchema* out) {
                  *out = static_cast<Cursor*>(self->private_data)->table.schema();
                  return 0;
                },
            .get_next =
                [](ArrowArrayStream* self, ArrowArray* out) {
                  auto& [table, next] = *static_cast<Cursor*>(self->private_data);
                  const int64_t count = std::min(kBatchRows, table.rows() - next);
                  *out = count > 0 ? table.batch(next, count) : ArrowArray{};
                  next += count;
                  return 0;
                },
            .get_last_error = [](ArrowArrayStream*) -> const char* { return nullptr; },
            .release =
                [](ArrowArrayStream* self) {
                  delete static_cast<Cursor*>(self->private_data);
                  self->release = nullptr;
                },
            .private_data = new Cursor{*this, 0}};
  }

 private:
  struct Cursor {
    Customers& table;
    int64_t next;
  };

  static constexpr int64_t kColumns = 5;
  static constexpr int64_t kBatchRows = 700;
  static constexpr std::array<std::string_view, 4> kRegions{"east", "north", "south", "west"};

  template <class T>
  static void mark_released(T* item) {
    item->release = nullptr;
  }

  void add_column(size_t i, const char* name, const char* format, const void* values,
                  const char* text = nullptr) {
    buffers_[i] = {nullptr, values, text};
    fields_[i] = {format, name, nullptr, 0, 0, nullptr, nullptr, mark_released, nullptr};
    const int64_t buffers = text == nullptr ? 2 : 3;
    columns_[i] = {rows(), 0, 0, buffers, 0, buffers_[i].data(), nullptr, nullptr, mark_released, nullptr};
    field_pointers_[i] = &fields_[i];
    column_pointers_[i] = &columns_[i];
  }

  std::vector<double> age_, offer_, profit_, spend_;
  std::string region_text_;
  std::vector<int32_t> region_ends_{0};
  const void* no_nulls_ = nullptr;
  std::array<std::array<const void*, 3>, kColumns> buffers_{};
  std::array<ArrowSchema, kColumns> fields_{};
  std::array<ArrowArray, kColumns> columns_{};
  std::array<ArrowSchema*, kColumns> field_pointers_{};
  std::array<ArrowArray*, kColumns> column_pointers_{};
};

}  // namespace example

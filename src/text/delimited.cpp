#include "text/delimited.hpp"

#include <algorithm>
#include <cstring>

namespace liftwood {
namespace {

/// A copy of one fixed size is a few instructions, and most cells are no longer.
constexpr ptrdiff_t kShortCell = 32;

char* write_quoted(std::string_view cell, char* at) {
  *at++ = '"';
  for (const char byte : cell) {
    *at++ = byte;
    if (byte == '"') *at++ = '"';
  }
  *at++ = '"';
  return at;
}

}  // namespace

DelimitedLines::DelimitedLines(const Batch& batch, char separator)
    : rows_(batch.rows), separator_(separator), quotes_empty_(batch.columns.size() == 1 || separator == ' ') {
  if (rows_ == 0) return;
  LIFTWOOD_ASSERT(!batch.columns.empty());
  most_bytes_ = kShortCell;
  for (const Column& column : batch.columns) {
    const Utf8Cells text(column);
    const std::string_view all = text.between(0, rows_);
    const bool may_need_quotes = quotes_empty_ || (!all.empty() && needs_quotes(all));
    columns_.push_back({text, all.data() + all.size(), may_need_quotes});
    most_bytes_ += all.size() + rows_;
    if (may_need_quotes) most_bytes_ += (2 * rows_) + static_cast<size_t>(std::ranges::count(all, '"'));
  }
}

bool DelimitedLines::needs_quotes(std::string_view text) const {
  unsigned char found = text.empty() && quotes_empty_ ? 1 : 0;
  for (const char byte : text) {  // with no early exit, compilers vectorize it
    found |= static_cast<unsigned char>(byte == separator_) | static_cast<unsigned char>(byte == '"') |
             static_cast<unsigned char>(byte == '\r') | static_cast<unsigned char>(byte == '\n');
  }
  return found != 0;
}

size_t DelimitedLines::write(std::span<char> lines) const {
  LIFTWOOD_ASSERT(lines.size() >= most_bytes_);
  char* at = lines.data();
  const char separator = separator_;
  for (size_t row = 0; row < rows_; ++row) {
    for (const Cells& column : columns_) {
      const std::string_view cell = column.text[row];
      if (column.may_need_quotes && needs_quotes(cell)) {
        at = write_quoted(cell, at);
      } else if (!cell.empty() && std::ssize(cell) <= kShortCell && column.end - cell.data() >= kShortCell) {
        std::memcpy(at, cell.data(), kShortCell);
        at += cell.size();
      } else {
        at = std::ranges::copy(cell, at).out;
      }
      *at++ = separator;
    }
    at[-1] = '\n';
  }
  return static_cast<size_t>(at - lines.data());
}

}  // namespace liftwood

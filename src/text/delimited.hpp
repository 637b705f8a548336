// Columns of text as the lines of a delimited file.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "text/utf8_cells.hpp"

namespace liftwood {

/// A cell gets quotes only if it needs them, and a null is an empty cell. The columns must be of Arrow's
/// type utf8, and outlive this.
class DelimitedLines {
 public:
  DelimitedLines(const Batch& batch, char separator);

  /// Enough for `write`.
  [[nodiscard]] size_t most_bytes() const { return most_bytes_; }

  /// Gives the number of bytes written.
  size_t write(std::span<char> lines) const;

 private:
  struct Cells {
    Utf8Cells text;
    const char* end = nullptr;
    bool may_need_quotes = false;
  };

  [[nodiscard]] bool needs_quotes(std::string_view text) const;

  std::vector<Cells> columns_;
  size_t rows_;
  char separator_;
  bool quotes_empty_;  // where an empty cell would read as a blank line or as alignment
  size_t most_bytes_ = 0;
};

}  // namespace liftwood

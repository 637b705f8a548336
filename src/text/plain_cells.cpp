#include "text/plain_cells.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <utility>

#include "base/error.hpp"
#include "base/fixed_point.hpp"
#include "text/utf8_cells.hpp"

namespace liftwood {
namespace {

/// In the order of kPlainSpellings.
enum Spelling : uint8_t {
  kInteger,
  kLongInteger,
  kExponent,
  kPoint,
  kPointOrThousands,
  kComma,
  kCommaOrThousands,
  kNotPlain,
};

constexpr ptrdiff_t kMostShortDigits = 15;
constexpr ptrdiff_t kMostDigits = 19;  // that cannot overflow 64 bits
constexpr ptrdiff_t kMostExponentDigits = 4;
constexpr uint64_t kMostExactDigits = uint64_t{1} << 53;
constexpr ptrdiff_t kMostExactPower = 22;  // of ten, in a double
constexpr ptrdiff_t kMostDecimals = 27;    // 5^27 fits 64 bits

template <class T, size_t kCount>
constexpr std::array<T, kCount> powers_of(T base) {
  std::array<T, kCount> powers{1};
  for (size_t i = 1; i < kCount; ++i) powers[i] = powers[i - 1] * base;
  return powers;
}

constexpr auto kPowersOfTen = powers_of<double, kMostExactPower + 1>(10);
constexpr auto kPowersOfFive = powers_of<uint64_t, kMostDecimals + 1>(5);

/// digits * 10^exponent
struct Number {
  Spelling spelling = kNotPlain;
  bool negative = false;
  char mark = 0;
  uint64_t digits = 0;
  ptrdiff_t digit_count = 0;
  ptrdiff_t exponent = 0;
};

class Cursor {
 public:
  explicit Cursor(std::string_view cell) : at_(cell.data()), end_(cell.data() + cell.size()) {}

  [[nodiscard]] bool done() const { return at_ == end_; }
  [[nodiscard]] char next() const { return done() ? '\0' : *at_; }

  bool take(char wanted) {
    const bool found = next() == wanted;
    at_ += found ? 1 : 0;
    return found;
  }

  /// Appends a run of digits to `value`, and gives its length.
  ptrdiff_t take_digits(uint64_t& value) {
    const char* start = at_;
    while (end_ - at_ >= 8 && take_eight_digits(value)) at_ += 8;
    for (; !done() && *at_ >= '0' && *at_ <= '9'; ++at_) {
      value = (value * 10) + static_cast<uint64_t>(*at_ - '0');
    }
    return at_ - start;
  }

 private:
  /// Joins neighbours in one word: digits to pairs, pairs to fours, and those to eight.
  bool take_eight_digits(uint64_t& value) const {
    static_assert(std::endian::native == std::endian::little);
    constexpr uint64_t kEachByte = 0x0101'0101'0101'0101;
    uint64_t word = 0;
    std::memcpy(&word, at_, sizeof word);
    word ^= kEachByte * '0';
    if (((word | (word + (kEachByte * 6))) & (kEachByte * 0xF0)) != 0) return false;
    word = ((word * 10) + (word >> 8)) & 0x00FF'00FF'00FF'00FF;
    word = ((word * 100) + (word >> 16)) & 0x0000'FFFF'0000'FFFF;
    value = (value * 100'000'000) + (((word * 10'000) + (word >> 32)) & 0xFFFF'FFFF);
    return true;
  }

  const char* at_;
  const char* end_;
};

Spelling integer_spelling(const Number& number) {
  if (number.digit_count <= kMostShortDigits) return kInteger;
  const bool fits = number.digit_count <= kMostDigits && number.digits <= std::numeric_limits<int64_t>::max();
  return fits ? kLongInteger : kNotPlain;
}

/// Whether the rest of the cell is an exponent.
bool take_exponent(Cursor& cursor, Number& number) {
  if (!cursor.take('e') && !cursor.take('E')) return false;
  const bool negative = cursor.take('-');
  if (!negative) cursor.take('+');
  uint64_t size = 0;
  const ptrdiff_t length = cursor.take_digits(size);
  if (length == 0 || length > kMostExponentDigits) return false;
  number.exponent += static_cast<ptrdiff_t>(size) * (negative ? -1 : 1);
  return cursor.done();
}

Number number_in(std::string_view cell) {
  Cursor cursor(cell);
  Number number{.negative = cursor.take('-')};
  const bool from_zero = cursor.next() == '0';
  const ptrdiff_t whole = number.digit_count = cursor.take_digits(number.digits);
  if (whole == 0 || (from_zero && whole > 1)) return {};
  if (cursor.done()) {
    number.spelling = integer_spelling(number);
    return number;
  }
  if (whole > kMostShortDigits) return {};
  number.spelling = kExponent;
  if (const char mark = cursor.next(); mark == '.' || mark == ',') {
    cursor.take(number.mark = mark);
    ptrdiff_t zeros = 0;  // before the first digit that counts
    while (from_zero && cursor.take('0')) ++zeros;
    const ptrdiff_t decimals = zeros + cursor.take_digits(number.digits);
    number.digit_count += decimals - zeros - (from_zero ? 1 : 0);
    number.exponent = -decimals;
    const bool may_be_thousands = decimals == 3 && whole <= 3 && !from_zero && cursor.done();
    number.spelling = static_cast<Spelling>((mark == '.' ? kPoint : kComma) + (may_be_thousands ? 1 : 0));
  }
  return cursor.done() || take_exponent(cursor, number) ? number : Number{};
}

bool store_integer(const Number& number, uint64_t& value) {
  value = number.negative ? -number.digits : number.digits;
  return number.spelling <= kLongInteger;
}

/// digits / 10^decimals. The quotient keeps 62 bits or more, the last of which says whether anything
/// remained, so converting it rounds as the exact value would.
double long_fraction(uint64_t digits, size_t decimals) {
  const int up = std::countl_zero(digits);
  const int down = std::countl_zero(kPowersOfFive[decimals]);
  const UInt128 dividend = static_cast<UInt128>(digits << up) << 62;
  const uint64_t divisor = kPowersOfFive[decimals] << down;
  const auto quotient = static_cast<uint64_t>(dividend / divisor);
  const bool remains = static_cast<UInt128>(quotient) * divisor != dividend;
  const auto biased_power = static_cast<uint64_t>(1023 - 62 - up + down - static_cast<int>(decimals));
  return static_cast<double>(quotient | (remains ? 1 : 0)) * std::bit_cast<double>(biased_power << 52);
}

bool store_float(const Number& number, char decimal_mark, uint64_t& value) {
  if (number.digit_count > kMostDigits || (number.mark != 0 && number.mark != decimal_mark)) return false;
  const auto steps = static_cast<size_t>(std::abs(number.exponent));
  double size = 0;
  if (number.digits <= kMostExactDigits && steps < kPowersOfTen.size()) {
    // With both operands exact, one operation rounds correctly.
    const auto digits = static_cast<double>(static_cast<int64_t>(number.digits));
    size = number.exponent <= 0 ? digits / kPowersOfTen[steps] : digits * kPowersOfTen[steps];
  } else if (number.digits != 0 && number.exponent <= 0 && steps < kPowersOfFive.size()) {
    size = long_fraction(number.digits, steps);
  } else {
    return false;
  }
  value = std::bit_cast<uint64_t>(size) | (static_cast<uint64_t>(number.negative) << 63);
  return true;
}

/// Any byte beyond ASCII might belong to one of Unicode's spaces.
bool may_be_padding(char byte) { return static_cast<signed char>(byte) <= ' '; }

/// Calls `read(row, cell)` on each cell that is not missing, until it gives false.
template <class Read>
bool sweep(const Column& column, const MissingCodes& codes, std::span<uint8_t> present, size_t& gaps,
           const Read& read) {
  std::ranges::fill(present, uint8_t{0xFF});
  const Utf8Cells cells(column);
  for (size_t row = 0, rows = column.length; row < rows; ++row) {
    const std::string_view cell = cells[row];
    if (codes.has(cell)) {
      present[row / 8] &= static_cast<uint8_t>(~(1U << (row % 8)));
      ++gaps;
    } else if (!read(row, cell)) {
      return false;
    }
  }
  return true;
}

}  // namespace

MissingCodes::MissingCodes(std::vector<std::string> codes) : codes_(std::move(codes)) {
  for (const std::string& code : codes_) {
    lengths_by_first_byte_[static_cast<uint8_t>(code[0])] |= uint64_t{1} << (code.size() % 64);
  }
}

bool MissingCodes::has(std::string_view cell) const {
  if (cell.empty()) return true;
  const bool may_be_code =
      ((lengths_by_first_byte_[static_cast<uint8_t>(cell[0])] >> (cell.size() % 64)) & 1) != 0;
  return may_be_code && std::ranges::find(codes_, cell) != codes_.end();
}

std::optional<PlainCells> read_plain_cells(const Column& column, const MissingCodes& codes, CellKind kind,
                                           char decimal_mark, std::span<uint8_t> present,
                                           std::span<uint64_t> values) {
  PlainCells found{.has_values = kind != CellKind::kText};
  if (column.length == 0) return found;
  LIFTWOOD_ASSERT(present.size() * 8 >= column.length);
  const auto read_text = [](size_t /*row*/, std::string_view cell) {
    return !may_be_padding(cell.front()) && !may_be_padding(cell.back());
  };
  if (kind == CellKind::kText) {
    return sweep(column, codes, present, found.gaps, read_text) ? std::optional(found) : std::nullopt;
  }
  LIFTWOOD_ASSERT(values.size() == column.length);
  std::ranges::fill(values, 0);
  const auto read_number = [&](size_t row, std::string_view cell) {
    const Number number = number_in(cell);
    if (number.spelling == kNotPlain) return false;
    if (found.counts[number.spelling]++ == 0) found.examples[number.spelling] = cell;
    found.has_values =
        found.has_values && (kind == CellKind::kInteger ? store_integer(number, values[row])
                                                        : store_float(number, decimal_mark, values[row]));
    return true;
  };
  return sweep(column, codes, present, found.gaps, read_number) ? std::optional(found) : std::nullopt;
}

bool has_strict_quotes(std::string_view lines, char separator) {
  if (lines.find('"') == std::string_view::npos) return true;
  std::array<uint8_t, 256> within_cell{};
  within_cell.fill(1);
  for (const char edge : {'"', '\r', '\n', separator}) within_cell[static_cast<uint8_t>(edge)] = 0;
  // Without branches, as quotes come at no regular distance.
  unsigned inside = 0;
  unsigned stray = 0;
  unsigned after_quote = 0;
  unsigned after_text = 0;
  for (const char byte : lines) {
    const unsigned quote = byte == '"' ? 1 : 0;
    const unsigned text = within_cell[static_cast<uint8_t>(byte)];
    stray |= ~inside & ((quote & after_text) | (text & after_quote));
    inside ^= quote;
    after_quote = quote;
    after_text = text;
  }
  return (stray | inside) == 0;
}

}  // namespace liftwood

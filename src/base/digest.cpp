#include "base/digest.hpp"

#include <array>
#include <bit>
#include <cstring>

#include "base/fixed_point.hpp"

namespace liftwood {
namespace {

/// The first 32 fractional bits of the square or cube roots of the first primes, as SHA-256 defines them.
template <size_t Count>
constexpr std::array<uint32_t, Count> prime_roots(unsigned degree) {
  std::array<uint32_t, Count> roots{};
  size_t found = 0;
  for (uint64_t candidate = 2; found < Count; ++candidate) {
    bool prime = true;
    for (uint64_t factor = 2; factor * factor <= candidate; ++factor)
      prime = prime && candidate % factor != 0;
    if (!prime) continue;
    uint64_t root = 0;
    for (uint64_t bit = uint64_t{1} << 36U; bit != 0; bit >>= 1U) {
      UInt128 power = 1;
      for (unsigned i = 0; i < degree; ++i) power *= root | bit;
      if (power <= UInt128{candidate} << (32 * degree)) root |= bit;
    }
    roots[found++] = static_cast<uint32_t>(root);
  }
  return roots;
}

using ShaState = std::array<uint32_t, 8>;
constexpr size_t kShaBlock = 64;

void absorb(ShaState& state, const char* block) {
  static constexpr auto kRounds = prime_roots<64>(3);
  using std::rotr;
  std::array<uint32_t, 64> w{};
  std::memcpy(w.data(), block, kShaBlock);
  for (size_t i = 0; i < 16; ++i) w[i] = __builtin_bswap32(w[i]);
  for (size_t i = 16; i < 64; ++i) {
    w[i] = w[i - 16] + (rotr(w[i - 15], 7) ^ rotr(w[i - 15], 18) ^ (w[i - 15] >> 3U)) + w[i - 7] +
           (rotr(w[i - 2], 17) ^ rotr(w[i - 2], 19) ^ (w[i - 2] >> 10U));
  }
  ShaState s = state;
  for (size_t i = 0; i < 64; ++i) {
    const auto [a, b, c, d, e, f, g, h] = s;
    const uint32_t first =
        h + (rotr(e, 6) ^ rotr(e, 11) ^ rotr(e, 25)) + ((e & f) ^ (~e & g)) + kRounds[i] + w[i];
    const uint32_t second = (rotr(a, 2) ^ rotr(a, 13) ^ rotr(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
    s = {first + second, a, b, c, d + first, e, f, g};
  }
  for (size_t i = 0; i < state.size(); ++i) state[i] += s[i];
}

constexpr size_t kCrcStride = 16;

/// tables[k][b] is the remainder of byte b followed by k zero bytes.
constexpr auto crc_tables() {
  std::array<std::array<uint32_t, 256>, kCrcStride> tables{};
  for (uint32_t byte = 0; byte < 256; ++byte) {
    uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1U) ^ ((remainder & 1U) * 0xEDB88320U);
      table[byte] = remainder;
    }
  }
  return tables;
}

}  // namespace

std::string hexadecimal(uint64_t word) {
  std::string text(16, '0');
  for (size_t i = text.size(); i-- > 0; word >>= 4U) text[i] = "0123456789abcdef"[word & 15U];
  return text;
}

std::string sha256(std::string_view bytes) {
  ShaState state = prime_roots<8>(2);
  const uint64_t bit_count = __builtin_bswap64(uint64_t{bytes.size()} * 8);
  for (; bytes.size() >= kShaBlock; bytes.remove_prefix(kShaBlock)) absorb(state, bytes.data());

  std::string tail = std::string(bytes) + '\x80';
  tail.resize(tail.size() + sizeof(bit_count) <= kShaBlock ? kShaBlock : 2 * kShaBlock);
  std::memcpy(&tail[tail.size() - sizeof(bit_count)], &bit_count, sizeof(bit_count));
  for (size_t at = 0; at < tail.size(); at += kShaBlock) absorb(state, &tail[at]);

  std::string text;
  for (size_t i = 0; i < state.size(); i += 2)
    text += hexadecimal((uint64_t{state[i]} << 32U) | state[i + 1]);
  return text;
}

uint32_t crc32(std::string_view bytes) {
  static constexpr auto kTables = crc_tables();
  uint32_t crc = ~0U;
  for (; bytes.size() >= kCrcStride; bytes.remove_prefix(kCrcStride)) {
    uint32_t next = 0;
#pragma GCC unroll 16
    for (size_t i = 0; i < kCrcStride; ++i) {
      const uint32_t carried = i < 4 ? crc >> (8 * i) : 0;
      next ^= kTables[kCrcStride - 1 - i][(static_cast<uint8_t>(bytes[i]) ^ carried) & 0xFFU];
    }
    crc = next;
  }
  for (const char byte : bytes) crc = (crc >> 8U) ^ kTables[0][(crc ^ static_cast<uint8_t>(byte)) & 0xFFU];
  return ~crc;
}

}  // namespace liftwood

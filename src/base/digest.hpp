#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace liftwood {

/// SHA-256, in lower-case hexadecimal.
std::string sha256(std::string_view bytes);

/// CRC-32 as zlib and PNG define it.
uint32_t crc32(std::string_view bytes);

/// Sixteen lower-case hexadecimal digits.
std::string hexadecimal(uint64_t word);

}  // namespace liftwood

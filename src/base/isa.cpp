#include "base/isa.hpp"

#include <array>
#include <atomic>
#include <cstdlib>

#include "base/error.hpp"

namespace liftwood {
namespace {

std::vector<Isa> supported() {
  std::vector<Isa> isas{Isa::kPortable};
#ifdef __x86_64__
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2")) return isas;
  isas.push_back(Isa::kAvx2);
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    isas.push_back(Isa::kAvx512);
  }
#elif defined(__aarch64__)
  isas.push_back(Isa::kNeon);
#endif
  return isas;
}

Isa named(std::string_view name) {
  for (const Isa isa : supported()) {
    if (isa_name(isa) == name) return isa;
  }
  fail("This machine has no instruction set ", in_quotes(name), ". It has ", listed(available_isas()), ".");
}

std::atomic<Isa>& chosen() {
  static std::atomic<Isa> isa = [] {
    const char* forced = std::getenv("LIFTWOOD_ISA");
    return forced == nullptr ? supported().back() : named(forced);
  }();
  return isa;
}

}  // namespace

std::string_view isa_name(Isa isa) {
  constexpr std::array<std::string_view, 4> kNames{"portable", "neon", "avx2", "avx512"};
  return kNames.at(static_cast<size_t>(isa));
}

std::vector<std::string> available_isas() {
  std::vector<std::string> names;
  for (const Isa isa : supported()) names.emplace_back(isa_name(isa));
  return names;
}

Isa active_isa() { return chosen(); }

void use_isa(std::string_view name) { chosen() = named(name); }

}  // namespace liftwood

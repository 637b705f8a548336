// Chooses among the builds of the kernels. Each *_kernels.cpp is compiled once for every instruction
// set of its platform and fills in a table of function pointers; all builds give the same results.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace liftwood {

enum class Isa : uint8_t { kPortable, kNeon, kAvx2, kAvx512 };

/// The instruction sets that this machine runs, best last.
std::vector<std::string> available_isas();

/// The best one, unless use_isa() or the environment variable LIFTWOOD_ISA names another.
Isa active_isa();
std::string_view isa_name(Isa isa);
void use_isa(std::string_view name);

template <class Table, Isa Target>
const Table& kernels_built_for();

template <class Table>
const Table& kernels() {
#ifdef __x86_64__
  if (active_isa() == Isa::kAvx512) return kernels_built_for<Table, Isa::kAvx512>();
  if (active_isa() == Isa::kAvx2) return kernels_built_for<Table, Isa::kAvx2>();
#elif defined(__aarch64__)
  if (active_isa() == Isa::kNeon) return kernels_built_for<Table, Isa::kNeon>();
#endif
  return kernels_built_for<Table, Isa::kPortable>();
}

}  // namespace liftwood

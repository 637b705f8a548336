// For *_kernels.cpp only: the SIMD types of the instruction set being compiled.
//
// Kernel files keep their code in an unnamed namespace and call no shared inline function that does real
// work, or the linker could hand an AVX-512 copy of it to a machine without AVX-512.
#pragma once

#if !defined(__x86_64__)
#define XSIMD_WITH_EMULATED 1
#endif
#include <xsimd/xsimd.hpp>

#include "base/isa.hpp"

namespace liftwood::simd {

#if defined(LIFTWOOD_ISA_AVX512)
using Arch = xsimd::avx512bw;
constexpr Isa kIsa = Isa::kAvx512;
#elif defined(LIFTWOOD_ISA_AVX2)
using Arch = xsimd::avx2;
constexpr Isa kIsa = Isa::kAvx2;
#elif defined(LIFTWOOD_ISA_NEON)
using Arch = xsimd::neon64;
constexpr Isa kIsa = Isa::kNeon;
#elif defined(__x86_64__)
using Arch = xsimd::sse2;
constexpr Isa kIsa = Isa::kPortable;
#else
using Arch = xsimd::emulated<128>;
constexpr Isa kIsa = Isa::kPortable;
#endif

using Doubles = xsimd::batch<double, Arch>;
using Flags = xsimd::batch_bool<double, Arch>;
using Longs = xsimd::batch<int64_t, Arch>;
using Words = xsimd::batch<uint64_t, Arch>;

constexpr auto to_bits = [](const Doubles& values) { return xsimd::bitwise_cast<uint64_t>(values); };
constexpr auto from_bits = [](const Words& bits) { return xsimd::bitwise_cast<double>(bits); };

}  // namespace liftwood::simd

#include "learn/split_kernels.hpp"

#include "base/limits.hpp"
#include "learn/criteria.hpp"

namespace liftwood {
namespace {

using simd::Flags;
using simd::Longs;

constexpr double kNoScore = -__builtin_inf();

void tally(const uint64_t* bins, const int64_t* words, size_t rows, int64_t* __restrict totals) {
  auto* base = reinterpret_cast<char*>(totals);
  for (size_t i = 0; i < rows; ++i) {
    const uint64_t packed = bins[i];
    const int64_t word = words[i];
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < kLanes; ++lane) {
      // The lane's byte, times the 64 bytes of a bin, by one rotation and one mask.
      const unsigned turn = ((8 * lane) - 6) % 64;
      const uint64_t offset = ((packed >> turn) | (packed << (64 - turn))) & (0xFFU << 6U);
      reinterpret_cast<int64_t*>(base + offset)[lane] += word;
    }
  }
}

void with_criterion(Criterion criterion, auto body) {
  switch (criterion) {
    case Criterion::kEffect:
      return body(EffectCriterion<true>());
    case Criterion::kVariance:
      return body(EffectCriterion<false>());
    case Criterion::kDdp:
      return body(DdpCriterion());
    case Criterion::kKl:
      return body(RateCriterion<Criterion::kKl>());
    case Criterion::kEuclidean:
      return body(RateCriterion<Criterion::kEuclidean>());
    case Criterion::kChi2:
      return body(RateCriterion<Criterion::kChi2>());
    case Criterion::kCts:
      return body(RateCriterion<Criterion::kCts>());
  }
}

/// For magnitudes below 2^51. Only AVX-512 and NEON have an instruction for it.
Doubles small_to_double(const Longs& values) {
  const Doubles shift(0x1.8p52);
  return xsimd::bitwise_cast<double>(values + xsimd::bitwise_cast<int64_t>(shift)) - shift;
}

template <bool OneWord>
class LaneScan {
 public:
  LaneScan(const GroupTally& tally, size_t first_lane)
      : tally_(tally),
        units_(tally.units),
        words_(tally.words + first_lane),
        plane_(tally.arms * tally.bins * kLanes) {
    for (size_t arm = 0; arm < tally.arms; ++arm) {
      Arm& state = arms_[arm];
      state.left = Words();
      state.missing = load(arm, 0);
      Words all;
      for (size_t bin = 0; bin < tally.bins; ++bin) all = all + load(arm, bin);
      state.all = real(all);
      state.per_weight = 1.0 / state.all.side.weight;
      rows_ += state.all.rows;
      missing_rows_ += real(state.missing).rows;
    }
  }

  template <class Measure>
  void run(const SplitRule& rule, const Doubles& candidates, double* scores, double* codes) {
    const bool any_missing = xsimd::any(missing_rows_ > 0.0);
    const auto last = static_cast<size_t>(xsimd::reduce_max(candidates));
    Doubles best(kNoScore);
    Doubles best_code(0.0);
    const auto consider = [&](bool missing_left, const Doubles& left_rows, const Flags& offered,
                              double code) {
      Flags valid = offered & (left_rows >= rule.min_rows) & (rows_ - left_rows >= rule.min_rows);
      if (xsimd::none(valid)) return;
      Measure measure;
      Doubles lightest(1.0);
      for (size_t arm = 0; arm < tally_.arms; ++arm) {
        const Arm& state = arms_[arm];
        const Side left = real(missing_left ? state.left + state.missing : state.left).side;
        const Side right{state.all.side.weight - left.weight, state.all.side.sum - left.sum};
        lightest = xsimd::min(lightest, xsimd::min(left.weight, right.weight));
        measure.add(arm, left, right, state.per_weight);
      }
      const Doubles score = measure.score();
      valid = valid & (lightest > 0.0) & (score >= rule.min_gain) & (score > best);
      best = xsimd::select(valid, score, best);
      best_code = xsimd::select(valid, Doubles(code), best_code);
    };
    for (size_t candidate = 0; candidate < last; ++candidate) {
      Longs rows(0);
      for (size_t arm = 0; arm < tally_.arms; ++arm) {
        arms_[arm].left = arms_[arm].left + load(arm, candidate + 1);
        rows += count(arms_[arm].left);
      }
      const auto number = static_cast<double>(candidate);
      const Flags offered = candidates > number;
      const Doubles left_rows = small_to_double(rows) * units_.count;
      consider(false, left_rows, offered, 2 * number);
      if (any_missing) consider(true, left_rows + missing_rows_, offered, (2 * number) + 1);
    }
    best.store_aligned(scores);
    best_code.store_aligned(codes);
  }

 private:
  struct OnlyWord {
    Longs packed{0};
    OnlyWord operator+(const OnlyWord& other) const { return {packed + other.packed}; }
  };
  struct ThreeWords {
    Longs sum{0};
    Longs weight{0};
    Longs rows{0};
    ThreeWords operator+(const ThreeWords& other) const {
      return {sum + other.sum, weight + other.weight, rows + other.rows};
    }
  };
  using Words = std::conditional_t<OneWord, OnlyWord, ThreeWords>;

  struct Totals {
    Doubles rows;
    Side side;
  };
  struct Arm {
    Words left;
    Words missing;
    Totals all;
    Doubles per_weight;
  };

  [[nodiscard]] Longs low_bits(const Longs& word) const {
    return word & Longs((int64_t{1} << units_.count_bits) - 1);
  }

  [[nodiscard]] Words load(size_t arm, size_t bin) const {
    const int64_t* first = words_ + (((arm * tally_.bins) + bin) * kLanes);
    if constexpr (OneWord) {
      return {Longs::load_aligned(first)};
    } else {
      const Longs second = Longs::load_aligned(first + plane_);
      if (tally_.packing == Packing::kTwoWords)
        return {Longs::load_aligned(first), second >> kCountBits, low_bits(second)};
      return {Longs::load_aligned(first), second, Longs::load_aligned(first + (2 * plane_))};
    }
  }

  [[nodiscard]] Longs count(const Words& words) const {
    if constexpr (OneWord) {
      return low_bits(words.packed);
    } else {
      return words.rows;
    }
  }

  [[nodiscard]] Totals real(const Words& words) const {
    const Doubles rows = small_to_double(count(words)) * units_.count;
    if constexpr (OneWord) {
      return {rows, {rows, small_to_double(words.packed >> units_.count_bits) * units_.value}};
    } else {
      return {
          rows,
          {xsimd::to_float(words.weight) * (1.0 / kUnitWeight), xsimd::to_float(words.sum) * units_.value}};
    }
  }

  const GroupTally tally_;
  const Units units_;
  const int64_t* words_;
  size_t plane_;
  Doubles rows_{0.0};
  Doubles missing_rows_{0.0};
  Arm arms_[kMaxArms];
};

void scan(const GroupTally& tally, const SplitRule& rule, const double* candidates, LaneWinners& winners) {
  with_criterion(rule.criterion, [&]<class Measure>(Measure /*type*/) {
    for (size_t lane = 0; lane < kLanes; lane += Doubles::size) {
      const Doubles offered = Doubles::load_unaligned(candidates + lane);
      if (tally.packing == Packing::kOneWord) {
        LaneScan<true>(tally, lane).run<Measure>(rule, offered, winners.score + lane, winners.code + lane);
      } else {
        LaneScan<false>(tally, lane).run<Measure>(rule, offered, winners.score + lane, winners.code + lane);
      }
    }
  });
}

void score(Criterion criterion, const ArmSides* arms, size_t arm_count, size_t candidates, double* scores) {
  with_criterion(criterion, [&]<class Measure>(Measure /*type*/) {
    for (size_t i = 0; i < candidates; i += Doubles::size) {
      Measure measure;
      for (size_t arm = 0; arm < arm_count; ++arm) {
        const ArmSides& sides = arms[arm];
        const Side left{Doubles::load_unaligned(sides.left_weight + i),
                        Doubles::load_unaligned(sides.left_sum + i)};
        const Side right{Doubles::load_unaligned(sides.right_weight + i),
                         Doubles::load_unaligned(sides.right_sum + i)};
        measure.add(arm, left, right, 1.0 / (left.weight + right.weight));
      }
      measure.score().store_unaligned(scores + i);
    }
  });
}

double project(const GroupTally& tally, size_t arm, const double* basis, double* products) {
  const int64_t* words = tally.words + (arm * tally.bins * kLanes);
  const int bits = tally.units.count_bits;
  const int64_t mask = (int64_t{1} << bits) - 1;
  int64_t all = 0;
  for (size_t bin = 0; bin < tally.bins; ++bin) all += words[bin * kLanes];
  const auto weight = static_cast<double>(all & mask);
  const double mean = weight > 0 ? static_cast<double>(all >> bits) / weight : 0;
  for (size_t lane = 0; lane < kLanes; lane += Doubles::size) {
    Doubles sums[kProjections];
    for (Doubles& sum : sums) sum = Doubles(0.0);
    for (size_t bin = 0; bin < tally.bins; ++bin) {
      const Longs word = Longs::load_aligned(words + (bin * kLanes) + lane);
      const Doubles excess = small_to_double(word >> bits) - (small_to_double(word & Longs(mask)) * mean);
      for (size_t i = 0; i < kProjections; ++i) {
        sums[i] += excess * Doubles::load_unaligned(basis + (((bin * kProjections) + i) * kLanes) + lane);
      }
    }
    for (size_t i = 0; i < kProjections; ++i)
      (sums[i] * tally.units.value).store_unaligned(products + (i * kLanes) + lane);
  }
  return weight * tally.units.count;
}

}  // namespace

template <>
const SplitKernels& kernels_built_for<SplitKernels, simd::kIsa>() {
  static constexpr SplitKernels kTable{.tally = tally, .scan = scan, .score = score, .project = project};
  return kTable;
}

}  // namespace liftwood

#include "learn/split.hpp"

#include <algorithm>
#include <tuple>

namespace liftwood {

Split number_split(uint32_t index, const Feature& feature, size_t candidate, bool missing_left,
                   double score) {
  Split split{.score = score,
              .feature = index,
              .bin = static_cast<uint32_t>(candidate),
              .threshold = feature.threshold(candidate)};
  for (size_t bin = missing_left ? 0 : 1; bin <= candidate + 1; ++bin) split.left.add(bin);
  return split;
}

Split category_split(uint32_t index, std::span<const uint8_t> left, bool missing_left, double score) {
  Split split{
      .score = score, .feature = index, .bin = static_cast<uint32_t>(left.size()), .is_category = true};
  for (const uint8_t bin : left) split.left.add(bin);
  if (missing_left) split.left.add(0);
  return split;
}

bool precedes(const Split& a, const Split& b) {
  const auto rank = [](const Split& split) {
    return std::tuple(-split.score, split.is_category, split.threshold, split.bin, split.missing_left(),
                      split.feature);
  };
  if (rank(a) != rank(b)) return rank(a) < rank(b);
  // Sets of one size: the one with the first category that the other lacks.
  for (size_t i = 0; i < a.left.words.size(); ++i) {
    const uint64_t different = a.left.words[i] ^ b.left.words[i];
    if (different != 0) return (a.left.words[i] & different & -different) != 0;
  }
  return false;
}

std::vector<std::vector<uint8_t>> categories_by_effect(std::span<const BinMean> means,
                                                       std::span<const uint64_t> rows_by_bin) {
  const size_t bins = rows_by_bin.size();
  const size_t arms = means.size() / bins;
  std::vector<BinMean> overall(arms);
  for (size_t bin = 0; bin < bins; ++bin) {
    for (size_t arm = 0; arm < arms; ++arm) {
      overall[arm].weight += means[(bin * arms) + arm].weight;
      overall[arm].sum += means[(bin * arms) + arm].sum;
    }
  }
  const auto mean = [&](size_t bin, size_t arm) {
    const BinMean& own = means[(bin * arms) + arm];
    const BinMean& used = own.weight > 0 ? own : overall[arm];
    return used.weight > 0 ? used.sum / used.weight : 0;
  };

  std::vector<std::vector<uint8_t>> orders;
  std::vector<std::pair<double, uint8_t>> effects;
  for (size_t arm = arms > 1 ? 1 : 0; arm < arms; ++arm) {
    effects.clear();
    orders.emplace_back();
    for (size_t bin = 1; bin < bins; ++bin) {
      if (rows_by_bin[bin] > 0) effects.emplace_back(mean(bin, arm) - (arm > 0 ? mean(bin, 0) : 0), bin);
    }
    std::ranges::sort(effects);
    for (const auto& [effect, bin] : effects) orders.back().push_back(bin);
  }
  return orders;
}

}  // namespace liftwood

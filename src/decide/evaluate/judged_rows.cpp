#include "decide/evaluate/judged_rows.hpp"

#include <algorithm>

namespace liftwood {

void Layout::check() const {
  expect_sound(arms >= 2 && arms <= kMaxArms && policies <= kMaxPolicies + 1 && folds >= 1 &&
                   folds <= kMaxFolds && (costs.size() == arms || (costs.empty() && !costs_vary)) &&
                   std::ranges::all_of(score_arms, [&](uint8_t arm) { return arm < arms; }),
               "evaluation plan");
}

JudgedBlock::JudgedBlock(const Judging& judging, const Block& block)
    : layout_(judging.layout),
      rows_(block.rows),
      number_count_(layout_.numbers()),
      choice_count_(layout_.choices()),
      centre_(judging.target.centre),
      means_(judging.means.data()),
      fixed_costs_(layout_.costs.empty() ? nullptr : layout_.costs.data()),
      arms_(block.arms()),
      outcomes_(block.numbers(Field::kOutcome)),
      weights_(block.numbers(Field::kWeight)),
      chances_(block.numbers(Field::kPropensity)),
      baselines_(block.numbers(Field::kBaseline)),
      numbers_(block.numbers(Field::kScores)),
      choices_(block[Field::kChoices].as<uint8_t>()),
      keys_(block.keys()),
      unit_keys_(judging.has_units ? keys_ : nullptr) {
  expect_sound(block[Field::kScores].width() == number_count_ * sizeof(double) &&
                   block[Field::kChoices].width() == choice_count_ && judging.means.size() == layout_.arms,
               "block");
  for (size_t arm = 0; arm < layout_.arms; ++arm) inverse_shares_.at(arm) = 1 / judging.shares.at(arm);
}

ExtremesPlan::Totals& ExtremesPlan::Totals::operator+=(const Totals& other) {
  expect_sound(numbers.size() == other.numbers.size(), "tally size");
  weight = std::max(weight, other.weight);
  correction = std::max(correction, other.correction);
  baseline = std::max(baseline, other.baseline);
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::max(numbers[i], other.numbers[i]);
  return *this;
}

void ExtremesPlan::tally(const JudgedBlock& block, RowRange rows, Totals& totals) const {
  Totals seen = start();
  for (size_t at = rows.begin; at < rows.begin + rows.count; ++at) {
    const JudgedRow row = block.row(at);
    seen.weight = std::max(seen.weight, row.weight * row.inverse_chance);
    seen.correction = std::max(seen.correction, row.weight * std::abs(row.correction));
    seen.baseline = std::max(seen.baseline, std::abs(row.baseline));
  }
  for (size_t i = 0; i < seen.numbers.size(); ++i) {
    double largest = 0;
    for (size_t at = rows.begin; at < rows.begin + rows.count; ++at) {
      largest = std::max(largest, std::abs(block.scores(at)[i]));
    }
    seen.numbers[i] = largest;
  }
  totals += seen;
}

void fit_scales(Engine& engine, const Rows& rows, double heaviest_weight, Judging& judging) {
  const Layout& layout = judging.layout;
  const ExtremesPlan::Totals most = tallied(engine, rows, ExtremesPlan{judging});
  const auto largest = [](std::span<const double> values) {
    double result = 0;
    for (const double value : values) result = std::max(result, std::abs(value));
    return result;
  };
  const std::span<const double> scores(most.numbers.data(), layout.score_arms.size());
  const double outcome =
      most.correction + (most.weight * largest(judging.means)) + (heaviest_weight * most.baseline);
  const double cost =
      std::max(largest(layout.costs), largest(std::span(most.numbers).subspan(scores.size())));
  const double effect = largest(scores.first(layout.has_model ? layout.arms - 1 : 0));
  // A row may add one difference of two arms for each arm to a cell.
  const auto steps = static_cast<double>(2 * layout.arms);

  Scales& scales = judging.scales;
  scales.weight = Scale::fitting(std::max(most.weight, heaviest_weight));
  scales.outcome = Scale::fitting(steps * outcome);
  scales.cost = Scale::fitting(steps * heaviest_weight * cost);
  scales.loss = Scale::fitting(effect * ((heaviest_weight * effect) + (4 * outcome)));
  for (const double score : scores) scales.scores.push_back(Scale::fitting(heaviest_weight * score));
  judging.shift = std::bit_width(rows.fingerprint.rows);
}

void UnitPass::map(const BlockPtr& block, Task& task) {
  Block bare = *block;
  bare.bins.clear();
  std::vector<std::vector<uint32_t>> rows(plan_.buckets);
  for (uint32_t row = 0; row < bare.rows; ++row) {
    rows[(bare.keys()[row] >> 32U) * plan_.buckets >> 32U].push_back(row);
  }
  const auto first = std::ranges::find_if(rows, [](const auto& some) { return !some.empty(); });
  task.runtime.parallel_for(rows.size(), [&](size_t bucket, size_t /*worker*/) {
    if (rows[bucket].empty()) return;
    Block part = bare.select(rows[bucket]);
    if (&rows[bucket] == &*first) part.fingerprint = bare.fingerprint;
    task.send_rows(static_cast<Key>(bucket), shared(std::move(part)));
  });
}

void UnitPass::reduce(Key key, std::vector<Parcel>& parcels, Task& task) {
  const BlockPtr block = gathered(parcels);
  std::vector<std::pair<uint64_t, uint32_t>> keyed(block->rows);
  for (uint32_t row = 0; row < block->rows; ++row) keyed[row] = {block->keys()[row], row};
  std::ranges::sort(keyed, {}, &std::pair<uint64_t, uint32_t>::first);
  std::vector<uint32_t> order(block->rows);
  std::ranges::transform(keyed, order.begin(), &std::pair<uint64_t, uint32_t>::second);
  Block sorted = block->select(order);
  sorted.fingerprint = block->fingerprint;
  task.send_rows(key, shared(std::move(sorted)));
}

}  // namespace liftwood

#include "score/decider.hpp"

#include "base/error.hpp"
#include "base/limits.hpp"

namespace liftwood {

Decider::Decider(const Policy& policy, size_t arms) : policy_(policy), arms_(arms), costs_(arms) {
  for (size_t arm = 0; arm < policy.terms.size(); ++arm) {
    costs_[arm] = policy.terms[arm].cost;
    if (policy.terms[arm].cost_column) cost_stride_ = arms;
  }
}

void Decider::read(const Batch& batch, std::span<const size_t> positions, RowRange rows) {
  auto position = positions.begin();
  for (size_t i = costs_.size(); i < rows.count * cost_stride_; ++i) costs_.push_back(costs_[i - arms_]);
  for (size_t arm = 0; arm < policy_.terms.size(); ++arm) {
    if (policy_.terms[arm].cost_column) read_costs(batch.columns.at(*position++), rows, arm);
  }
  if (policy_.tie_id) ids_ = read_ids(labels_, batch.columns.at(*position), rows);
}

void Decider::read_costs(const Column& column, RowRange rows, size_t arm) {
  scratch_.resize(rows.count);
  const double* values = read_numbers(column, rows, scratch_.data());
  for (size_t i = 0; i < rows.count; ++i) {
    if (std::isnan(values[i])) fail("Column ", in_quotes(column.name), " has a missing cost.");
    if (values[i] < 0 || values[i] > kMaxMagnitude) {
      fail("Column ", in_quotes(column.name), " has the cost ", values[i], ". Costs go from 0 to ",
           kMaxMagnitude, ".");
    }
    costs_[(i * arms_) + arm] = values[i];
  }
}

std::span<const Label> read_ids(LabelReader& reader, const Column& column, RowRange rows) {
  const std::span<const Label> ids = reader.read(column, rows);
  if (std::ranges::any_of(ids, &Label::missing))
    fail("Column ", in_quotes(column.name), " has a missing id.");
  return ids;
}

}  // namespace liftwood

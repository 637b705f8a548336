#include "learn/train.hpp"

#include "learn/forest.hpp"
#include "manifest/load.hpp"

namespace liftwood {

void check_outcome(const Survey& survey, Criterion criterion) {
  const OutcomeFacts& outcome = survey.outcome;
  if (!compares_rates(criterion) || outcome.is_binary) return;
  fail("This criterion needs an outcome of 0 or 1, but column ", in_quotes(survey.roles.outcome),
       " has other values, from ", outcome.lowest, " to ", outcome.highest, ". Use criterion \"effect\".");
}

Model train_model(Engine& engine, const Survey& survey, const Settings& settings) {
  check_outcome(survey, settings.rule.criterion);
  const Rows rows = load_rows(engine, survey);
  const Target target(survey, !survey.roles.propensities.empty());
  const Growth growth{.features = survey.manifest.features,
                      .target = target,
                      .arms = arm_totals(engine, rows, survey, target),
                      .rule = settings.rule,
                      .trees = settings.trees,
                      .max_depth = settings.max_depth,
                      .max_features = std::min(settings.max_features, survey.columns.size()),
                      .subsample = settings.subsample,
                      .honest = settings.honest,
                      .draw = Draw(settings.seed).nested("forest")};
  Model model;
  model.manifest = survey.manifest;
  model.policy.minimize = settings.minimize;
  model.ensemble.trees = grow_forest(engine, rows, growth, kept_row_bytes(survey));
  model.ensemble.base.assign(survey.manifest.arms.size(), target.centre);
  if (survey.outcome.is_binary) {
    model.ensemble.lowest = 0;
    model.ensemble.highest = 1;
  }
  return model;
}

}  // namespace liftwood

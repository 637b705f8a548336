#include "learn/nuisance.hpp"

namespace liftwood {

PreparedRows prepare_rows(Engine& engine, const Survey& survey, Rows rows, const Settings& /*settings*/) {
  PreparedRows prepared{.rows = std::move(rows),
                        .target = Target(survey, !survey.roles.propensities.empty())};
  prepared.arms = arm_totals(engine, prepared.rows, survey, prepared.target);
  return prepared;
}

}  // namespace liftwood

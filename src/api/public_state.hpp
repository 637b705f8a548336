// What the public UpliftModel holds.
#pragma once

#include "api/open_model.hpp"
#include "liftwood/liftwood.hpp"

namespace liftwood {

struct UpliftModel::State {
  explicit State(Model trained);

  OpenModel open;
  const Model& model = open.model();
  const Scorer& scorer = open.scorer();  // compiled now, so that a service's first row is not slow
  FeatureReading reading;
  std::vector<size_t> policy_positions;  // of Policy::columns() among Scorer::columns()
};

}  // namespace liftwood

#include "api/evaluation_results.hpp"

namespace liftwood {

void to_json(Json& json, const Measured& estimate) {  // NOLINT(misc-use-internal-linkage): found by ADL
  json = {{"value", estimate.value},
          {"se", estimate.standard_error},
          {"low", estimate.low},
          {"high", estimate.high}};
}

namespace {

constexpr const char* kModelName = "model";

Json policy_to_json(const std::string& name, const PolicyValue& policy) {
  return {{"name", name},
          {"value", policy.value},
          {"outcome", policy.outcome},
          {"spend", policy.spend},
          {"shares", policy.shares},
          {"gain_over_arms", policy.gain_over_arms},
          {"gain_over_policies", policy.gain_over_policies},
          {"gain_over_best_arm", policy.gain_over_best_arm},
          {"gain_over_random", policy.gain_over_random}};
}

Json curve_to_json(const std::string& name, const Json& arm, const Curve& curve) {
  Json points = Json::array();
  for (const CurvePoint& point : curve.points) {
    points.push_back({{"share", point.share},
                      {"threshold", point.threshold},
                      {"gain", point.gain},
                      {"qini", point.qini},
                      {"rank_weighted", point.rank_weighted}});
  }
  Json calibration = Json::array();
  for (const CalibrationBin& bin : curve.calibration) {
    calibration.push_back({{"share", bin.share}, {"predicted", bin.predicted}, {"observed", bin.observed}});
  }
  return {{"name", name},
          {"arm", arm},
          {"points", points},
          {"gain_area", curve.gain_area},
          {"qini_area", curve.qini_area},
          {"rank_weighted_area", curve.rank_weighted_area},
          {"calibration", calibration}};
}

Json group_label(const Feature& by, size_t bin) {
  if (bin == 0) return {};
  if (by.is_category()) {
    if (bin > by.categories.size()) return "(other)";
    return label_to_json(by.categories[bin - 1], by.kind == FeatureKind::kNumberedCategory);
  }
  if (by.boundaries.empty()) return "any";
  if (bin > by.boundaries.size()) return joined("above ", by.boundaries.back());
  if (bin == 1) return joined("up to ", by.boundaries[0]);
  return joined("above ", by.boundaries[bin - 2], " up to ", by.boundaries[bin - 1]);
}

}  // namespace

Json findings_to_json(std::span<const Finding> findings) {
  Json list = Json::array();
  for (const Finding& finding : findings) {
    list.push_back(
        {{"kind", finding.kind}, {"message", finding.message}, {"is_warning", finding.is_warning}});
  }
  return list;
}

Json evaluation_to_json(const Survey& survey, const Subjects& subjects, const Policy& terms,
                        const Values& values, const RankingCurves& curves) {
  const Arms& arms = survey.manifest.arms;
  const Json labels = arms_to_json(arms);
  const Layout layout = subjects.layout(arms.size());
  const Roles& roles = survey.roles;
  Json json{{"treatment", roles.treatment},
            {"outcome", roles.outcome},
            {"is_binary", survey.outcome.is_binary},
            {"minimize", terms.minimize},
            {"outcome_value", or_null(terms.outcome_value)},
            {"has_costs", !layout.costs.empty()},
            {"is_limited", terms.limits.any()},
            {"rows", survey.manifest.fingerprint.rows},
            {"units", values.units},
            {"unit_column", or_null(roles.cluster ? roles.cluster : roles.id)},
            {"folds", layout.folds > 1 ? Json(layout.folds) : Json()},
            {"best_arm", labels[values.best_arm]},
            {"best_arm_value", or_null(values.best_arm_value)},
            {"loss", or_null(values.loss)}};
  for (const char* list : {"arms", "best_arm_by_fold", "policies", "curves", "by_spend"})
    json[list] = Json::array();
  for (size_t i = 0; i < arms.size(); ++i) {
    const ArmValue& arm = values.arms[i];
    json["arms"].push_back({{"arm", labels[i]},
                            {"rows", arms.rows[i]},
                            {"dropped", arms.dropped[i]},
                            {"outcome", arm.outcome},
                            {"effect", arm.effect},
                            {"value", arm.value},
                            {"cost", arm.cost}});
  }
  for (const uint8_t arm : values.best_arm_by_fold) json["best_arm_by_fold"].push_back(labels[arm]);

  std::vector<std::string> names(layout.has_model ? 1 : 0, kModelName);
  names.insert(names.end(), subjects.policy_columns.begin(), subjects.policy_columns.end());
  for (size_t i = 0; i < names.size(); ++i)
    json["policies"].push_back(policy_to_json(names[i], values.policies[i]));

  names.assign(layout.has_model ? arms.size() - 1 : 0, kModelName);
  for (const ScoreColumn& score : subjects.score_columns) names.push_back(score.column);
  for (size_t i = 0; i < curves.by_score.size(); ++i) {
    json["curves"].push_back(curve_to_json(names[i], labels[layout.score_arms[i]], curves.by_score[i]));
  }
  for (const SpendPoint& point : curves.by_spend) {
    json["by_spend"].push_back({{"share", point.share}, {"spend", point.spend}, {"gain", point.gain}});
  }
  return json;
}

Json groups_to_json(const Arms& arms, const Feature* by, std::span<const GroupEffects> groups) {
  const Json labels = arms_to_json(arms);
  Json list = Json::array();
  for (const GroupEffects& group : groups) {
    for (size_t arm = 1; arm < arms.size(); ++arm) {
      list.push_back({{"group", by == nullptr ? Json() : group_label(*by, group.bin)},
                      {"arm", labels[arm]},
                      {"rows", group.arms[arm].rows},
                      {"control_rows", group.arms[0].rows},
                      {"effect", or_null(group.arms[arm].effect)},
                      {"outcome", or_null(group.arms[arm].outcome)},
                      {"control_outcome", or_null(group.arms[0].outcome)}});
    }
  }
  if (by != nullptr && by->kind == FeatureKind::kNumberedCategory) {
    std::ranges::stable_sort(list.get_ref<Json::array_t&>(),
                             [](const Json& a, const Json& b) { return a["group"] < b["group"]; });
  }
  return list;
}

}  // namespace liftwood

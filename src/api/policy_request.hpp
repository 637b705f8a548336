// Policies as users ask for them: front ends pass the options as JSON.
#pragma once

#include "api/request.hpp"

namespace liftwood {

/// The model's policy with new terms and limits, not yet priced. The options are outcome_value, costs,
/// budget, max_treated and id. If neither of the first two is given, the model keeps its own.
Model with_terms(const Model& model, std::string_view options);

/// The policy for people and scripts to read.
std::string policy_json(const Model& model);

/// The training parameters that a policy tree takes.
std::vector<std::string> policy_tree_parameter_names();

/// Of a policy tree's options, those that parse_request() takes.
std::string policy_tree_parameters(std::string_view options);

/// `announce` is as in PolicyTreeOptions.
Model policy_tree(Engine& engine, std::string_view options, std::function<void(double)> announce);

}  // namespace liftwood

// Evaluation as front ends ask for it: options and results are JSON, in the shape of docs/evaluation.md.
#pragma once

#include <map>

#include "api/request.hpp"

namespace liftwood {

/// The columns that an evaluation reads, and which of them are "numbers", "labels" or "texts".
std::map<std::string, std::vector<std::string>> evaluation_columns(std::string_view options,
                                                                   std::span<const std::string> columns,
                                                                   const Model* model);

/// Judges no model, one, or one for each fold of the column that the option "fold_column" names.
std::string evaluate(Engine& engine, std::string_view options, std::span<const Model* const> models);

std::string average_effects(Engine& engine, std::string_view options);

/// Trains on the rows outside one fold. The fold column is never a feature.
Model train_outside_fold(Engine& engine, std::string_view parameters, const std::string& column, size_t fold);

}  // namespace liftwood

// What every method ends in: a constant plus a sum of trees whose leaves hold a number for each arm.
#pragma once

#include <limits>

#include "base/archive.hpp"
#include "model/policy.hpp"
#include "model/tree.hpp"

namespace liftwood {

/// Something that training noticed and the user should know.
struct Finding {
  std::string kind;
  std::string message;
  bool is_warning = false;

  void fields(auto& io) { io(kind, message, is_warning); }
};

/// outcome = clamp(sum of the trees in order / divisor + base, lowest, highest)
struct Ensemble {
  std::vector<Tree> trees;
  std::vector<double> base;  // for each arm
  double divisor = 1;
  double lowest = -std::numeric_limits<double>::infinity();
  double highest = std::numeric_limits<double>::infinity();

  void check_against(const Manifest& manifest) const;
  void fields(auto& io) { io(trees, base, divisor, lowest, highest); }
};

struct Model {
  Manifest manifest;
  Ensemble ensemble;
  Policy policy;
  uint64_t paired_trees = 0;  // the last trees, if they come in pairs that give standard errors
  std::vector<Finding> findings;
  std::vector<std::vector<uint64_t>> rows_by_bin;  // of training, by feature; empty if unknown

  void fields(auto& io) { io(manifest, ensemble, policy, paired_trees, findings, rows_by_bin); }
  void check() const;
};

/// The model file: see docs/model-file.md.
Bytes save_model(const Model& model);
Model load_model(std::string_view file);

}  // namespace liftwood

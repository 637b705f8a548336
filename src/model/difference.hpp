// Where the trees of two models differ. Features and categories are matched by name, so the manifests may
// differ too.
#pragma once

#include "model/model.hpp"

namespace liftwood {

struct TreeDifference {
  size_t count = 0;   // of trees that differ or that one model lacks, plus one if the constants differ
  std::string first;  // in words, calling the models A and B
};

TreeDifference compare_trees(const Model& a, const Model& b);

}  // namespace liftwood

// Boosting of rows that are all in this process. Every sum is an integer, so their order does not matter.
#pragma once

#include "learn/boost/problem.hpp"
#include "learn/boost/term_finder.hpp"

namespace liftwood {

struct BoostStyle {
  size_t rounds = 100;
  size_t max_depth = 3;
  double tree_rate = 0.1;
  double curve_rate = 0;  // 0 for no smooth terms
  double strictness = 1;  // of the hurdles that terms must clear
  /// When the best root is weak, try a split at random, and keep it if what lies below is strong. That finds
  /// features that matter only together, and rounds off corners.
  bool explores = false;
  size_t patience = 0;  // rounds without a lower held-out loss; 0 ignores the held-out rows
  double min_rows = 20;
  double subsample = 1;
  size_t max_features = ~size_t{0};

  void fields(auto& io) {
    io(rounds, max_depth, tree_rate, curve_rate, strictness, explores, patience, min_rows, subsample, max_features);
  }
};

/// The result is on the link's scale.
TreeSum boost(const BinnedRows& rows, const Problem& problem, const BoostStyle& style, const Draw& draw,
              ProvenTerms& proven, Runtime& runtime);

/// A line in every number feature at once, each as if it stood alone: for many effects too weak to prove.
TreeSum fit_lines(const BinnedRows& rows, const Problem& problem, Runtime& runtime);

}  // namespace liftwood

#pragma once

#include "manifest/manifest.hpp"

namespace liftwood {

/// How outcomes become a recommendation.
struct Policy {
  bool minimize = false;

  void check_against(const Manifest& /*manifest*/) const {}
  void fields(auto& io) { io(minimize); }
};

}  // namespace liftwood

// Every kind of pass, by area, so that a worker can rebuild one from its plan.
#pragma once

#include "engine/pass.hpp"

namespace liftwood {

std::unique_ptr<Pass> pass_from_plan(std::string_view plan);

/// Null if none of the kinds has that name.
template <class... Kinds>
std::unique_ptr<Pass> pass_among([[maybe_unused]] std::string_view name, [[maybe_unused]] Reader& reader) {
  std::unique_ptr<Pass> pass;
  ((name == Kinds::Plan::kName ? void(pass = std::make_unique<Kinds>(reader.next<typename Kinds::Plan>()))
                               : void()),
   ...);
  return pass;
}

std::unique_ptr<Pass> evaluation_pass(std::string_view name, Reader& reader);
std::unique_ptr<Pass> policy_pass(std::string_view name, Reader& reader);

}  // namespace liftwood

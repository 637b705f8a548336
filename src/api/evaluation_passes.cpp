#include "api/passes.hpp"
#include "decide/evaluate/curves.hpp"
#include "decide/evaluate/groups.hpp"
#include "decide/evaluate/judged_load.hpp"
#include "decide/evaluate/scales.hpp"
#include "decide/evaluate/units.hpp"
#include "decide/evaluate/values.hpp"

namespace liftwood {

std::unique_ptr<Pass> evaluation_pass(std::string_view name, Reader& reader) {
  return pass_among<JudgedLoadPass, UnitPass, JudgingPass<ExtremesPlan>, JudgingPass<FoldTotalsPlan>,
                    JudgingPass<ValuePlan>, JudgingPass<QuantilePlan>, JudgingPass<CurvePlan>,
                    JudgingPass<GroupPlan>>(name, reader);
}

}  // namespace liftwood

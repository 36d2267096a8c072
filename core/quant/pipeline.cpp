#include "core/quant/pipeline.h"
#include "core/quant/decide/decide.h"
#include "core/quant/emit/emit.h"

namespace ql {

Plan Pipeline::build(const Recipe& recipe, const Measurements& measurements, const Progress& progress) {
    Draft draft(source, recipe, records.get(), engine);
    decide(draft, measurements);
    const Solution solution = solver.solve(draft, progress);
    return emitPlan(draft, solution);
}

Plan Pipeline::sketch(const Recipe& recipe, const Measurements* measurements) const {
    Draft draft(source, recipe, records.get(), engine);
    decide(draft, measurements != nullptr ? *measurements : Measurements());
    const std::optional<Solution> solution = measurements != nullptr ? solver.find(draft) : std::nullopt;
    draft.plan.isPending = !solution && draft.canonical;
    return emitPlan(draft, solution.value_or(Solution()));
}

Plan unquantizedPlan(const ModelPtr& source) { return Pipeline{source}.build({}, {}, {}); }

}  // namespace ql

// GPTQ, with the scales fixed beforehand.
#include "core/quant/solve/site_problem.h"
#include "kernels/expression.h"
#include "kernels/linear_algebra.h"

namespace ql {

void applyGptq(const SiteProblem& problem, SiteTrial& trial) {
    if (!problem.hasRealRows || !problem.allowsGptq) return;
    // With far fewer rows than weights in a column, GPTQ is at its slowest and gains almost nothing.
    if (problem.level != Recovery::Best && 3 * problem.rows.fit.dim(0) < problem.layers[0].layout.depth) return;
    Tensor rows = problem.rescaledRows(problem.rows.fit, trial.rescale);
    // Centre the rows if a bias can absorb the mean error, so that GPTQ spends nothing on it.
    if (trial.rescale.shift.valid() || std::ranges::all_of(problem.layers, &Layer::hasBias))
        rows = compute(Fn::Sub, rows, trial.mean);
    if (problem.emphasis.valid()) rows = compute(Fn::Mul, rows, problem.emphasis);
    const LayerMatrix& layout = problem.layers[0].layout;
    const double damping = gptqDamping(layout.depth, rows.dim(0));
    std::vector<double> before(problem.layers.size());
    for (size_t i = 0; i < before.size(); ++i) before[i] = problem.costOf(trial, i, trial.layers[i].noise);
    for (const double factor : problem.level == Recovery::Best ? std::vector{1.0, 0.25, 4.0} : std::vector{1.0}) {
        const auto gptq = std::make_shared<const Gptq>(rows, layout.groups, factor * damping, problem.device);
        for (size_t i = 0; i < problem.layers.size(); ++i) {
            LayerTrial& own = trial.layers[i];
            const Tensor levels = gptq->round(own.weights, own.grid);
            if (!levels.valid()) continue;
            const Noise noise = problem.noiseOf(trial, i, levels);
            if (problem.costOf(trial, i, noise) <
                (own.gptq ? problem.costOf(trial, i, own.noise) : before[i] / problem.significanceRatio(i)))
                std::tie(own.levels, own.noise, own.gptq) = std::tie(levels, noise, gptq);
        }
    }
    for (size_t i = 0; i < problem.layers.size(); ++i)
        if (LayerTrial& own = trial.layers[i]; own.gptq)
            own.steps.push_back({Algorithm::Gptq, gainOf(before[i], problem.costOf(trial, i, own.noise))});
}

}  // namespace ql

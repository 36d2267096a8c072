// Error-compensating rounding (GPTQ), with the scales fixed beforehand.
#include "core/quant/recovery/site_problem.h"
#include "kernels/expression.h"
#include "kernels/linear_algebra.h"

namespace ql {

void compensate(const SiteProblem& problem, SiteTrial& trial) {
    if (!problem.hasRealRows || !problem.mayCompensate) return;
    // With far fewer rows than weights in a column, it takes the longest and gains next to nothing.
    if (problem.level != Recovery::Best && 3 * problem.rows.fit.dim(0) < problem.layers[0].form.depth) return;
    Tensor rows = problem.rescaledRows(problem.rows.fit, trial.rescale);
    // Where a bias takes the mean error, the rounding need not spend itself on that.
    if (trial.rescale.shift.valid() || std::ranges::all_of(problem.layers, &Layer::hasBias))
        rows = compute(Fn::Sub, rows, trial.mean);
    if (problem.emphasis.valid()) rows = compute(Fn::Mul, rows, problem.emphasis);
    for (size_t i = 0; i < problem.layers.size(); ++i) {
        const Layer& layer = problem.layers[i];
        LayerTrial& own = trial.layers[i];
        const double before = problem.costOf(trial, i, own.noise);
        // The fewer rows there are for each weight of a column, the more of their correlations is chance.
        const double damping = 0.01 + 0.25 * static_cast<double>(layer.form.depth) / static_cast<double>(rows.dim(0));
        double least = before / problem.chanceOf(i);
        bool isKept = false;
        for (const double factor : problem.level == Recovery::Best ? std::vector{1.0, 0.25, 4.0} : std::vector{1.0}) {
            const Tensor levels =
                cpu::roundWithFeedback(rows, own.weights, layer.form.groups, own.scales, factor * damping,
                                       {layer.format.limit(), layer.format.avoidsSaturation});
            if (!levels.valid()) continue;
            const Noise noise = problem.noiseOf(trial, i, levels);
            if (!(problem.costOf(trial, i, noise) < least)) continue;
            std::tie(own.levels, own.noise, least, isKept) =
                std::tuple(levels, noise, problem.costOf(trial, i, noise), true);
        }
        if (isKept) own.steps.push_back({Algorithm::Compensation, gainOf(before, least)});
    }
}

}  // namespace ql

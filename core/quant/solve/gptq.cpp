// Error-compensating rounding (GPTQ), with the scales fixed beforehand.
#include "core/quant/solve/site_problem.h"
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
    const LayerMatrix& form = problem.layers[0].form;
    // The fewer rows there are for each weight of a column, the more of their correlations is chance.
    const double damping = 0.01 + 0.25 * static_cast<double>(form.depth) / static_cast<double>(rows.dim(0));
    std::vector<double> before(problem.layers.size());
    for (size_t i = 0; i < before.size(); ++i) before[i] = problem.costOf(trial, i, trial.layers[i].noise);
    for (const double factor : problem.level == Recovery::Best ? std::vector{1.0, 0.25, 4.0} : std::vector{1.0}) {
        const auto feedback = std::make_shared<const cpu::ErrorFeedback>(rows, form.groups, factor * damping);
        for (size_t i = 0; i < problem.layers.size(); ++i) {
            LayerTrial& own = trial.layers[i];
            const Tensor levels = feedback->round(own.weights, own.grid);
            if (!levels.valid()) continue;
            const Noise noise = problem.noiseOf(trial, i, levels);
            if (problem.costOf(trial, i, noise) <
                (own.feedback ? problem.costOf(trial, i, own.noise) : before[i] / problem.chanceOf(i)))
                std::tie(own.levels, own.noise, own.feedback) = std::tie(levels, noise, feedback);
        }
    }
    for (size_t i = 0; i < problem.layers.size(); ++i)
        if (LayerTrial& own = trial.layers[i]; own.feedback)
            own.steps.push_back({Algorithm::Compensation, gainOf(before[i], problem.costOf(trial, i, own.noise))});
}

}  // namespace ql

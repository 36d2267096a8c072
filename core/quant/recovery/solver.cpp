#include "core/quant/recovery/solver.h"

#include "core/quant/recovery/site_problem.h"
#include "kernels/buffer_pool.h"
#include "kernels/linear_algebra.h"

namespace ql {
namespace {

constexpr std::array kAlgorithms{smooth, compensate, correctBiases};

/// All of a recipe that a solution depends on. The ranges' method is not, so changing that reruns nothing.
std::string formOf(const Recipe& recipe) {
    Recipe form{.perChannel = recipe.perChannel,
                .symmetric = recipe.isSymmetric(),
                .weightBits = recipe.weightBits,
                .rounding = recipe.rounding,
                .recovery = recipe.recovery};
    if (!recipe.perChannel)  // a typed range breaks a chain of equalization
        for (const auto& [label, range] : recipe.ranges) form.ranges[label];
    return text(recipeText(form), recipe.targetRules().pairsSaturate ? "saturating" : "");
}

SiteSolution solveSite(const Sites& sites, const SiteProblem& problem) {
    SiteTrial trial = problem.trialOf({problem.site->equalization});
    for (size_t i = 0; i < problem.layers.size(); ++i)
        if (const auto gain = sites.equalizationGains.find(problem.layers[i].id); gain != sites.equalizationGains.end())
            trial.layers[i].steps.push_back(
                {Algorithm::Equalization, problem.hasRealRows ? std::optional(gain->second) : std::nullopt});
    for (const auto algorithm : kAlgorithms) {
        releaseIdleBuffers();
        algorithm(problem, trial);
    }

    SiteSolution solution{trial.rescale, trial.rescale.isIdentity() ? Statistics() : trial.statistics,
                          trial.quantizer.scale};
    for (size_t i = 0; i < problem.layers.size(); ++i) {
        const Layer& layer = problem.layers[i];
        const LayerTrial& own = trial.layers[i];
        if (own.steps.empty()) continue;
        LayerSolution& found = solution.layers[layer.id] = {
            .levels = makeWeight(layer.form.weightsOf(own.levels)), .scales = own.scales, .steps = own.steps};
        if (const Tensor& shift = trial.rescale.shift; shift.valid())
            found.offset =
                cpu::multiplyGroups(shift.reshaped({1, shift.size()}), layer.weights, 1).reshaped({layer.form.columns});
        if (!own.correctsBias) continue;
        found.correction = SiteProblem::meanError(trial, layer, own, false);
        found.fullCorrection = SiteProblem::meanError(trial, layer, own, true);
    }
    return solution;
}

}  // namespace

std::shared_ptr<Solver> Solver::of(const PassContext& context) {
    const Records& records = *context.records;
    const Recipe& recipe = context.result.recipe;
    if (!records.recovery) records.recovery = std::make_shared<RecoveryCache>();
    const std::string form = formOf(recipe);
    if (const auto found = records.recovery->solvers.find(form); found != records.recovery->solvers.end())
        return found->second;
    if (context.solving == Solving::Later) return nullptr;
    const auto solver = std::make_shared<Solver>(Sites(context.result.source, recipe, records, context.engine));
    equalize(solver->sites, recipe, records, context.engine, context.progress);
    return records.recovery->solvers.try_emplace(form, solver).first->second;
}

bool Solver::solve(std::vector<SiteRequest> requests, const PassContext& context) {
    std::erase_if(requests, [&](const SiteRequest& request) { return solutions.contains(request); });
    if (requests.empty() || context.solving == Solving::Later) return requests.empty();
    const Recipe& recipe = context.result.recipe;
    std::vector<NodeId> layers(requests.size());
    std::ranges::transform(requests, layers.begin(),
                           [&](const SiteRequest& request) { return sites.all[request.site].layers[0]; });
    const auto use = [&](size_t index, const LayerRows& rows) {
        const SiteRequest& request = requests[index];
        if (!rows.valid()) solutions.try_emplace(request);
        if (solutions.contains(request)) return;
        SiteProblem problem(sites, sites.all[request.site], recipe, *context.records, rows, request.isDynamic);
        problem.mayRescale = request.mayRescale;
        const auto isFinite = [](const Layer& layer) { return cpu::isAllFinite(layer.weights); };
        solutions[request] = std::ranges::all_of(problem.layers, isFinite) ? solveSite(sites, problem) : SiteSolution();
    };
    gatherRows(sites.model, layers, recipe.recovery == Recovery::Best ? 16384 : 4096, *context.records, context.engine,
               context.progress, use);
    return true;
}

}  // namespace ql

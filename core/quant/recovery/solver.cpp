#include "core/quant/recovery/solver.h"

#include "core/quant/algorithms/block_rounding.h"
#include "core/quant/recovery/site_problem.h"
#include "kernels/buffer_pool.h"
#include "kernels/linear_algebra.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr std::array kAlgorithms{smooth, compensate, correctBiases};

/// All of a recipe that a solution depends on. The ranges' method is not, so changing that reruns nothing.
std::string formOf(const Recipe& recipe) {
    Recipe form{.perChannel = recipe.perChannel,
                .symmetric = recipe.isSymmetric(),
                .weightBits = recipe.weightBits,
                .rounding = recipe.rounding,
                .recovery = recipe.recovery,
                .block = recipe.block,
                .blockInput = recipe.blockInput};
    if (!recipe.perChannel)  // a typed range breaks a chain of equalization
        for (const auto& [label, range] : recipe.ranges) form.ranges[label];
    form.target = recipe.target;
    return recipeText(form);
}

Tensor offsetOf(const SiteTrial& trial, const Tensor& weights) {
    const Tensor& shift = trial.rescale.shift;
    return shift.valid() ? cpu::multiplyGroups(shift.reshaped({1, shift.size()}), weights, 1).reshaped({weights.dim(1)})
                         : Tensor();
}

LayerSolution solveChannels(const SiteTrial& trial, const Layer& layer, const LayerTrial& own) {
    LayerSolution found{
        {makeWeight(layer.form.weightsOf(own.levels)), own.grid.scales, layer.form.columnsFirst ? 0 : 1},
        offsetOf(trial, layer.weights)};
    if (!own.correctsBias) return found;
    found.correction = SiteProblem::meanError(trial, layer, own, false);
    found.fullCorrection = SiteProblem::meanError(trial, layer, own, true);
    return found;
}

/// The trial had only some of the columns. What it chose is now done to all.
LayerSolution solveBlocks(const SiteTrial& trial, const Layer& layer, const LayerTrial& own, const Weight& weight,
                          const Progress& progress) {
    const WeightFormat& format = layer.format;
    const BlockMatrix matrix =
        BlockMatrix::blank(layer.form.columns, layer.form.depth, format.block, format.bits, format.hasZeros);
    std::vector<Tensor> offsets;
    std::vector<Tensor> corrections;
    ColumnReader(weight, layer.form.columnsFirst).forEachPart([&](int64_t first, const Tensor& columns) {
        progress.stopIfCancelled();
        LayerTrial part{layer.form.scaleInputs(columns, trial.rescale.scale), format.grid()};
        cpu::fitBlocks(part.grid, part.weights, trial.energies);
        if (own.feedback) part.levels = own.feedback->round(part.weights, part.grid);
        if (!part.levels.valid()) part.levels = cpu::roundToNearest(part.weights, part.grid);
        matrix.put(first, part.levels, part.grid.scales, part.grid.zeros);
        if (trial.rescale.shift.valid()) offsets.push_back(offsetOf(trial, columns));
        if (own.correctsBias) corrections.push_back(SiteProblem::meanError(trial, layer, part, true));
    });
    const Tensor correction = corrections.empty() ? Tensor() : concat(corrections, 0);
    return {{.blocks = {matrix, makeWeight(matrix.levels)}},
            offsets.empty() ? Tensor() : concat(offsets, 0),
            correction,
            correction};
}

SiteSolution solveSite(const Sites& sites, const SiteProblem& problem, const Progress& progress) {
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
        if (own.steps.empty() && layer.format.block == 0) continue;
        const Weight& weight = *sites.model.weightOf(sites.model[layer.id].input(1));
        solution.layers[layer.id] = layer.format.block > 0 ? solveBlocks(trial, layer, own, weight, progress)
                                                           : solveChannels(trial, layer, own);
        solution.layers[layer.id].steps = own.steps;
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

bool Solver::solve(const std::vector<SiteRequest>& wanted, const PassContext& context) {
    std::set<SiteRequest> open;
    for (SiteRequest request : wanted) {
        request.site = sites.all[request.site].twin.value_or(request.site);
        if (!solutions.contains(request)) open.insert(request);
    }
    if (!open.empty() && context.solving == Solving::Later) return false;
    const std::vector requests(open.begin(), open.end());
    const Recipe& recipe = context.result.recipe;
    std::vector<NodeId> layers(requests.size());
    std::ranges::transform(requests, layers.begin(),
                           [&](const SiteRequest& request) { return sites.all[request.site].layers[0]; });
    const auto use = [&](size_t index, const LayerRows& rows) {
        const SiteRequest& request = requests[index];
        if (!rows.valid()) solutions.try_emplace(request);
        if (solutions.contains(request)) return;
        SiteProblem problem(sites, sites.all[request.site], recipe, *context.records, rows, request.precision);
        problem.mayRescale = request.mayRescale;
        const auto isFinite = [](const Layer& layer) { return cpu::isAllFinite(layer.weights); };
        solutions[request] = std::ranges::all_of(problem.layers, isFinite)
                                 ? solveSite(sites, problem, {context.progress.cancelled})
                                 : SiteSolution();
    };
    if (!layers.empty())
        gatherRows(sites.model, layers, recipe.recovery == Recovery::Best ? 16384 : 4096, *context.records,
                   context.engine, context.progress, use);
    for (const SiteRequest& request : wanted) {
        const Site& site = sites.all[request.site];
        if (!site.twin || solutions.contains(request)) continue;
        SiteSolution copy = solutions.at({*site.twin, request.precision, request.mayRescale});
        const auto theirs = std::exchange(copy.layers, {});
        for (size_t i = 0; i < site.layers.size(); ++i)
            if (const auto found = theirs.find(sites.all[*site.twin].layers[i]); found != theirs.end())
                copy.layers[site.layers[i]] = found->second;
        solutions[request] = copy;
    }
    return true;
}

}  // namespace ql

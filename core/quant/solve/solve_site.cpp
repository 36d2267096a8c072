#include "core/quant/solve/solve_site.h"
#include "core/quant/rounding/block_rounding.h"
#include "kernels/buffer_pool.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr std::array kAlgorithms{smooth, applyGptq, correctBiases};

/// Returns shift × weights, which the bias must gain to undo the input's shift. Invalid if there is no shift.
Tensor offsetOf(const SiteTrial& trial, const Tensor& weights) {
    const Tensor& shift = trial.rescale.shift;
    return shift.valid() ? cpu::multiplyGroups(shift.reshaped({1, shift.size()}), weights, 1).reshaped({weights.dim(1)})
                         : Tensor();
}

LayerSolution solveChannels(const SiteTrial& trial, const Layer& layer, const LayerTrial& own) {
    LayerSolution found{
        {makeWeight(layer.layout.weightsOf(own.levels)), own.grid.scales, layer.layout.columnsFirst ? 0 : 1},
        offsetOf(trial, layer.weights)};
    if (!own.correctsBias) return found;
    found.correction = SiteProblem::meanError(trial, layer, own, false);
    found.fullCorrection = SiteProblem::meanError(trial, layer, own, true);
    return found;
}

/// Quantizes all columns of a blockwise layer with the steps that the trial chose on a sample of the columns.
LayerSolution solveBlocks(const SiteTrial& trial, const Layer& layer, const LayerTrial& own, const Weight& weight,
                          const Progress& progress) {
    const WeightFormat& format = layer.format;
    const BlockMatrix matrix =
        BlockMatrix::blank(layer.layout.columns, layer.layout.depth, format.block, format.bits, format.hasZeros);
    std::vector<Tensor> offsets;
    std::vector<Tensor> corrections;
    ColumnReader(weight, layer.layout.columnsFirst).forEachPart([&](int64_t first, const Tensor& columns) {
        progress.stopIfCancelled();
        LayerTrial part{layer.layout.scaleInputs(columns, trial.rescale.scale), format.grid()};
        cpu::fitBlocks(part.grid, part.weights, trial.energies);
        if (own.gptq) part.levels = own.gptq->round(part.weights, part.grid);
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

}  // namespace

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

}  // namespace ql

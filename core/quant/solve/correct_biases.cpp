// Bias correction: subtracts a layer's mean quantization error in each output channel from its bias.
#include "core/quant/solve/site_problem.h"

namespace ql {

void correctBiases(const SiteProblem& problem, SiteTrial& trial) {
    for (size_t i = 0; i < problem.layers.size(); ++i) {
        LayerTrial& own = trial.layers[i];
        const Noise& noise = own.noise;
        own.correctsBias =
            problem.costOf(trial, i, noise) < noise.plain + noise.table &&
            (noise.corrected * problem.significanceRatio(i) < noise.plain || trial.rescale.shift.valid());
        if (own.correctsBias) own.steps.push_back({Algorithm::BiasCorrection, gainOf(noise.plain, noise.corrected)});
    }
}

}  // namespace ql

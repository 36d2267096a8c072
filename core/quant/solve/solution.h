#pragma once

#include "core/quant/solve/sites.h"

namespace ql {

struct LayerSolution {
    RoundedWeights weights;
    Tensor offset;  // added to the bias to undo the shift of the input; invalid without a shift
    // Bias corrections for each output channel; either may be invalid. `correction` covers the quantization of the
    // weights, and `fullCorrection` that of the input too.
    Tensor correction, fullCorrection;
    std::vector<RecoveryStep> steps;
};

struct SiteSolution {
    Rescale rescale;        // with one value for each input channel
    Statistics statistics;  // of the rescaled input
    float step = 0;         // the scale of the input's static quantizer that `fullCorrection` assumes
    std::map<NodeId, LayerSolution> layers;
};

/// One site's solution for one format, and the layers that take it.
struct SolvedSite {
    const Site* site;  // one of Solution::sites
    Format format;
    std::vector<NodeId> layers;  // may be empty, if only the upstream layer needs the site's equalization
    std::shared_ptr<const SiteSolution> solution;
};

/// The weights, biases and channel scales that were fitted to the samples for one draft. It is immutable, and shares
/// its parts with the solver's cache. The default value fits nothing, so each weight is rounded to its nearest level.
struct Solution {
    std::shared_ptr<const Sites> sites;
    std::vector<SolvedSite> solved;
    size_t ownTexts = 0;  // see Plan::ownTexts
};

}  // namespace ql

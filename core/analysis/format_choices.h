// The formats that a search for a size may give each layer, with what each takes and loses.
#pragma once

#include "core/analysis/knapsack.h"
#include "core/analysis/sensitivity.h"

namespace ql {

struct FormatChoices {
    /// `start` has the whole model in its base precision, and `ranking` is of that precision. Each layer may also get
    /// `higher`. Where there are estimates and the recipe leaves the block size open, it may get longer blocks too.
    FormatChoices(const Plan& start, const Sensitivity& ranking, std::optional<Precision> higher,
                  const Records* records, const std::optional<Estimator>& estimator);

    struct Layer {
        std::vector<NodeId> nodes;  // the layer, and any embedding that shares its weights
        std::vector<Format> formats;
        size_t given;  // the index of the format that `start` has
    };

    std::vector<Layer> layers;
    std::vector<std::vector<KnapsackOption>> options;  // for each layer and format; the bytes are those beyond `start`
};

}  // namespace ql

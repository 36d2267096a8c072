// Estimates what quantizing a layer costs at the model's outputs, from the Fisher information, without a run.
#pragma once

#include "core/quant/plan/plan.h"
#include "core/quant/solve/sites.h"

namespace ql {

/// The loss that one layer causes, in the unit of Score::noise(). The losses of several layers add up.
struct LayerLoss {
    double weights = 0, inputs = 0, output = 0;

    double total() const { return weights + inputs + output; }
};

class Estimator {
public:
    /// The sites, the records and the engine must outlive the estimator.
    Estimator(const Model& source, const Sites& sites, const Records& records, std::shared_ptr<const Fisher> fisher,
              const Engine& engine);

    const std::shared_ptr<const Fisher>& fisher() const { return fisher_; }
    const Sites& sites() const { return sites_; }

    /// Estimates the loss of one Conv, MatMul or embedding in the format that the plan gives it, with the plan's ranges
    /// and recovery. Returns nothing if no gradient reached the layer.
    std::optional<LayerLoss> lossIn(const Plan& plan, NodeId layer) const;
    /// The same for any format. It assumes the usual smoothing, and gives GPTQ no credit.
    std::optional<LayerLoss> lossIn(const Recipe& recipe, const Format& format, NodeId layer) const;

private:
    /// The loss of rounding the weights plainly, after multiplying those of each input channel by its scale.
    double weightLoss(const Recipe& recipe, const Format& format, NodeId layer, const Tensor& scales) const;
    double tableLoss(const Recipe& recipe, const Format& format, NodeId table) const;
    /// The loss of rounding an activation to a calibrated range, or to one that is found in each run.
    double activationLoss(const Recipe& recipe, const Format& format, TensorId id, const ActivationFisher& own) const;
    std::vector<TensorId> operandsOf(NodeId layer) const;
    TensorId resultOf(NodeId layer) const { return model_[groups_.of(layer).back()].output(); }
    bool isReached(NodeId layer) const;

    const Sites& sites_;
    Model model_;  // the source's canonical graph
    FusedGroups groups_;
    IdVector<TensorId, bool> constant_;
    const Records& records_;
    std::shared_ptr<const Fisher> fisher_;
    const Engine& engine_;
};

}  // namespace ql

#pragma once

#include "core/engine/weight_store.h"
#include "core/model/topology.h"
#include "core/quant/recipe/recipe.h"
#include "core/quant/statistics/fisher.h"
#include "core/quant/statistics/records.h"

namespace ql {

/// Chooses each activation's range. A range that the recipe sets by hand wins. Otherwise the calibration method chooses
/// one, which is then cut to the values that the tensor's readers can tell apart.
class RangeChooser {
public:
    /// `model` is the source, or a graph derived from it with the same ids. `store` caches the calibration results.
    /// With `fisher`, the MSE method minimizes the error at the model's outputs, and not the tensor's own.
    RangeChooser(const Model& model, const Model& source, const Recipe& recipe, const Records& records,
                 WeightStore& store, const Fisher* fisher);

    /// Returns the range of a tensor, which must have a record.
    Range rangeOf(TensorId id, DType format = DType::Int8) const;
    /// Returns the range for other statistics than the recorded ones, such as those of the tensor after smoothing.
    Range rangeOf(TensorId id, const Statistics& statistics, DType format) const;
    /// Marks tensors whose symmetry is the opposite of the recipe's, because a layer's own format says so.
    void invertSymmetryOf(std::set<TensorId> tensors) { inverted_ = std::move(tensors); }
    bool isSymmetric(TensorId id) const { return recipe_.isSymmetric() != inverted_.contains(id); }

    bool isOverridden(TensorId id) const { return overrides_.contains(id); }
    /// Returns the labels in the recipe's ranges that name no tensor.
    const std::vector<std::string>& unmatched() const { return unmatched_; }

private:
    Range calibrate(const Statistics& statistics, const Calibration& calibration, bool symmetric,
                    const std::optional<ActivationFisher>& gradients) const;

    const Model& model_;
    const Recipe& recipe_;
    const Records& records_;
    WeightStore& store_;
    const Fisher* fisher_;
    Uses uses_;
    IdVector<TensorId, bool> feedsPeak_;
    std::map<TensorId, Range> overrides_;
    std::set<TensorId> inverted_;
    std::vector<std::string> unmatched_;
};

}  // namespace ql

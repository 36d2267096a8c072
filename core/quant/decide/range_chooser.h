#pragma once

#include "core/engine/weight_store.h"
#include "core/model/topology.h"
#include "core/quant/recipe/recipe.h"
#include "core/quant/statistics/records.h"

namespace ql {

/// Each activation's range: the recipe's own, or else the method's, fitted to what the tensor's readers need.
class RangeChooser {
public:
    /// `model` is the source, or made from it. The store remembers each method's answer.
    RangeChooser(const Model& model, const Model& source, const Recipe& recipe, const Records& records,
                 WeightStore& store);

    /// Of a tensor that has a record.
    Range rangeOf(TensorId id, DType format = DType::Int8) const;
    /// Of other values that go to the same readers.
    Range rangeOf(TensorId id, const Statistics& statistics, DType format) const;
    /// Marks tensors whose symmetry is the opposite of the recipe's, because a layer's own format says so.
    void invertSymmetryOf(std::set<TensorId> tensors) { inverted_ = std::move(tensors); }
    bool isSymmetric(TensorId id) const { return recipe_.isSymmetric() != inverted_.contains(id); }

    bool isOverridden(TensorId id) const { return overrides_.contains(id); }
    /// The labels in the recipe's ranges that name no tensor.
    const std::vector<std::string>& unmatched() const { return unmatched_; }

private:
    Range calibrate(const Statistics& statistics, const Calibration& calibration, bool symmetric) const;

    const Model& model_;
    const Recipe& recipe_;
    const Records& records_;
    WeightStore& store_;
    Uses uses_;
    IdVector<TensorId, bool> feedsPeak_;
    std::map<TensorId, Range> overrides_;
    std::set<TensorId> inverted_;
    std::vector<std::string> unmatched_;
};

}  // namespace ql

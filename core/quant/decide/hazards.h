// Detects the nodes and tensors whose values a lower precision would destroy.
#pragma once

#include "core/quant/statistics/records.h"

namespace ql {

/// A value of at least this magnitude is taken for an attention mask, since no model does real arithmetic with such
/// values.
constexpr double kMaskSize = 1e9;

/// Finds numerical hazards from the model's constants and, if there are records, from the observed values. Each check
/// returns the reason as text for the user, or an empty string if it finds no hazard.
class Hazards {
public:
    /// `records` may be null. `isMeasured` says that the planner measures the model's output. The angle of a periodic
    /// operator such as Sin is then no hazard if a layer with weights computes it, since any harm will be measured.
    Hazards(const Model& model, const Records* records, bool isMeasured = false);

    /// Checks for hazards of holding the node's inputs and outputs in the 16-bit float `type`.
    std::string inHalf(const Node& node, DType type) const;

    /// Checks whether the tensor holds infinities, NaN or mask values, which no integer range can cover.
    std::string inInteger(TensorId tensor) const;

    /// Checks whether a node downstream needs the tensor unrounded, because the tensor becomes an index, a coordinate,
    /// an angle or the argument of a logarithm. With `keepsSmallValues`, as in BF16, a logarithm is no hazard.
    std::string forReaders(TensorId tensor, bool keepsSmallValues) const;

    /// Returns the tensor's recorded statistics, or null if no feed gave the tensor a value.
    const Statistics* seen(TensorId tensor) const;

private:
    struct Extent {
        double greatest = 0;      // the greatest finite magnitude; 0 if unknown
        double least = HUGE_VAL;  // the least non-zero magnitude
        bool isInfinite = false;  // the tensor holds an infinity or NaN
        bool isWhole = false;     // the values were cast from integers, or rounded to whole numbers
    };

    /// What a tensor's values are used for downstream, from the least to the most sensitive to rounding.
    enum class Use : uint8_t { Plain, Logarithm, Position };

    Extent extentOf(TensorId tensor) const;
    Use useBy(const Node& node, size_t input) const;
    void findUses();

    const Model& model_;
    const Records* records_;
    bool isMeasured_;
    IdVector<TensorId, Extent> inferred_;  // inferred from the constants that reach each tensor
    IdVector<TensorId, Use> uses_;
};

}  // namespace ql

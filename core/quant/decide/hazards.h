// What would break if a node were quantized. Each function returns the reason, or nothing.
#pragma once

#include "core/quant/statistics/records.h"

namespace ql {

constexpr double kMaskSize = 1e9;  // no model computes with values this large; it hides positions behind them

class Hazards {
public:
    /// Where the output `isMeasured`, an angle that follows from the data is left to that measurement.
    Hazards(const Model& model, const Records* records, bool isMeasured = false);

    /// Of holding the node's inputs and outputs in 16 bits.
    std::string inHalf(const Node& node, DType type) const;

    /// Of quantizing the tensor to 8 bits.
    std::string inInteger(TensorId tensor) const;

    /// Of rounding it, or what it is computed from, for the sake of a later node.
    std::string forReaders(TensorId tensor, bool keepsSmallValues) const;

    /// Null if no feed gave the tensor a value.
    const Statistics* seen(TensorId tensor) const;

private:
    struct Extent {
        double greatest = 0;      // finite magnitude; 0 if unknown
        double least = HUGE_VAL;  // non-zero magnitude
        bool isInfinite = false;  // or NaN
        bool isWhole = false;     // it was cast from integers, or rounded
    };

    enum class Use : uint8_t { Plain, Logarithm, Position };

    Extent extentOf(TensorId tensor) const;
    Use useBy(const Node& node, size_t input) const;
    void findUses();

    const Model& model_;
    const Records* records_;
    bool isMeasured_;
    IdVector<TensorId, Extent> inferred_;  // from the constants that reach each tensor
    IdVector<TensorId, Use> uses_;
};

}  // namespace ql

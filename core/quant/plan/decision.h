#pragma once

#include "core/quant/recipe/recipe.h"

namespace ql {

/// What the quantizer chose for one node.
struct Decision {
    Precision precision = Precision::Fp32;  // the precision that the node gets
    /// The precision that the node's rule, or else the recipe's base precision, requested.
    Precision asked = Precision::Fp32;
    bool isExplicit = false;  // a rule of the recipe names the node or its fused group
    /// Whether the node does float arithmetic on activations. A precision means nothing for any other node.
    bool computes = false;
    /// For the user: why the node did not get the requested precision, or, if it did, what the risk is.
    std::string note;

    bool isHazard = false;               // `note` describes a numerical risk, not a missing kernel or other constraint
    Precision source = Precision::Fp32;  // the node's precision in the source model
    /// The precision in which the weights are stored, if that has fewer bits than the node computes in. FP32 otherwise.
    Precision storage = Precision::Fp32;

    Format ruleFormat;  // the format of the node's rule; without a rule, the recipe's base precision

    /// Returns the node's format with every option resolved. A rule's options apply only if the node got the rule's own
    /// precision.
    Format formatIn(const Recipe& recipe) const {
        return recipe.resolve(ruleFormat.precision == precision ? ruleFormat : precision);
    }
    bool changesAnything() const { return precision != source || storage != Precision::Fp32; }
    /// Whether the node keeps its source precision although another was requested.
    bool isLeftOut() const { return computes && precision != asked && precision == source; }
    /// Whether the node fell back to a precision that is neither the requested one nor the source's, such as W8 for W4.
    bool isWidened() const { return computes && precision != asked && !isLeftOut(); }
};

}  // namespace ql

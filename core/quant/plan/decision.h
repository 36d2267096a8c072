#pragma once

#include "core/quant/recipe/recipe.h"

namespace ql {

/// What the quantizer chose for one node.
struct Decision {
    Precision precision = Precision::Fp32;  // what the node gets
    Precision asked = Precision::Fp32;
    bool isExplicit = false;  // by a rule
    bool computes = false;    // on float32 activations, so that a precision means something for it
    std::string note;         // why it did not get what was asked; or if it did, what the risk is

    bool isHazard = false;                // the note is of a risk to the numbers, not of a rule
    Precision source = Precision::Fp32;   // what it has in the model's own file
    Precision storage = Precision::Fp32;  // of its weights, where that is narrower than what it computes in

    Format ruled;  // the format that its rule names, if it has one

    /// The format that the node gets, with nothing left open. A rule's options hold only for the rule's own precision.
    Format formatIn(const Recipe& recipe) const {
        return recipe.resolve(ruled.precision == precision ? ruled : precision);
    }
    bool changesAnything() const { return precision != source || storage != Precision::Fp32; }
    bool isLeftOut() const { return computes && precision != asked && precision == source; }
    /// Whether it has more bits than were asked for, though not all 32.
    bool isWidened() const { return computes && precision != asked && !isLeftOut(); }
};

}  // namespace ql

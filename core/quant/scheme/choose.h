// From a recipe to one decision for each node.
#pragma once

#include "core/quant/scheme/fused_groups.h"
#include "core/quant/statistics/records.h"

namespace ql {

struct Decision {
    Precision precision = Precision::Fp32;  // what the node gets
    Precision asked = Precision::Fp32;
    bool isExplicit = false;  // by a rule
    bool computes = false;    // on float32 activations, so that a precision means something for it
    std::string note;         // why it did not get what was asked; or if it did, what the risk is

    bool isHazard = false;                // the note is of a risk to the numbers, not of a rule
    Precision source = Precision::Fp32;   // what it has in the model's own file
    Precision storage = Precision::Fp32;  // of its weights, where that is narrower than what it computes in

    bool isLeftOut() const { return computes && precision != asked && precision == source; }
    /// Whether it has more bits than were asked for, though not all 32.
    bool isWidened() const { return computes && precision != asked && !isLeftOut(); }
};

/// `model` is canonicalOf(source). Without records, static INT8 is impossible, and only constants reveal hazards.
IdVector<NodeId, Decision> choosePrecisions(const Model& model, const FusedGroups& groups, const Model& source,
                                            const Recipe& recipe, const Records* records);

/// Like choosePrecisions(), from the model as it was loaded, and for its own nodes.
IdVector<NodeId, Decision> decide(const Model& source, const Recipe& recipe, const Records* records);

/// Why the recipe's target lets none of these nodes, or with none the whole model, have the precision; empty if it
/// does.
std::string whyUnavailable(const Model& source, const Recipe& recipe, const std::vector<NodeId>& nodes,
                           Precision precision);

/// The opset whose definitions say which nodes can compute in this 16-bit type.
int opsetForTypes(const Model& model, DType type);

}  // namespace ql

// Recognises the output layouts of object detectors, and reads boxes from them.
#pragma once

#include "core/task/evidence.h"

namespace ql {

/// The confidence threshold: boxes with a lower score are discarded.
constexpr float kLeastBoxScore = 0.25F;

struct Box {
    float left, top, right, bottom, score;
    int64_t label;
};

struct BoxLayout {
    std::string description;
    size_t output;          // the index of the model output that holds the coordinates
    bool needsSuppression;  // whether non-maximum suppression must still be applied
    /// Returns one sample's boxes that score at least kLeastBoxScore. The outputs are expected to be laid out as those
    /// of the first feed were.
    std::function<std::vector<Box>(const std::vector<Tensor>& outputs)> read;
};

/// Detects the layout from the first feed's outputs. Returns nullopt unless an output holds decoded boxes, that is,
/// coordinates in the picture and not offsets from anchors.
std::optional<BoxLayout> findBoxLayout(const Evidence& evidence);

}  // namespace ql

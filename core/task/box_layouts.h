// Recognises the output layouts of object detectors, and reads boxes from them.
#pragma once

#include "core/task/evidence.h"

namespace ql {

struct Box {
    float left, top, right, bottom, score;
    int64_t label;
};

struct BoxLayout {
    std::string description;
    size_t output;          // the index of the model output that holds the coordinates
    bool needsSuppression;  // whether non-maximum suppression must still be applied
    /// Returns one sample's boxes that score at least `least`. The outputs are expected to be laid out as those of the
    /// first feed were.
    std::function<std::vector<Box>(const std::vector<Tensor>& outputs, float least)> read;
    /// The classes are numbered from `firstClass`, and there are `classes` of them, or 0 if the outputs do not tell.
    int64_t classes = 0, firstClass = 0;
};

/// A quick test by the declared shapes. If it is false, findBoxLayout() finds nothing unless it is asked to.
bool mayGiveBoxes(const Model& model);

/// Detects the layout from the first feed's outputs. Returns nullopt unless an output holds decoded boxes, that is,
/// coordinates in the picture and not offsets from anchors.
std::optional<BoxLayout> findBoxLayout(const Evidence& evidence);

}  // namespace ql

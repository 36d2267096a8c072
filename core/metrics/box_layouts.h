// The ways in which detectors give their boxes.
#pragma once

#include "core/metrics/metric.h"

namespace ql {

constexpr float kLeastBoxScore = 0.25F;

struct Box {
    float left, top, right, bottom, score;
    int64_t label;
};

struct BoxLayout {
    std::string description;
    size_t output;          // that has the coordinates
    bool needsSuppression;  // of boxes that overlap
    /// One sample's boxes whose score is high enough. None from outputs of other shapes than the first feed's.
    std::function<std::vector<Box>(const std::vector<Tensor>& outputs)> read;
};

/// Nothing unless an output holds decoded boxes: places in the picture, and not offsets from anchors.
std::optional<BoxLayout> findBoxLayout(const Evidence& evidence);

}  // namespace ql

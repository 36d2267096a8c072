// Reads a detector's final boxes, and compares those of two runs.
#pragma once

#include "core/task/box_layouts.h"

namespace ql {

class Detector {
public:
    Detector(BoxLayout layout, const Corrections& stated);

    /// Returns one sample's boxes that reach the threshold, the highest score first, and after non-maximum suppression
    /// if the layout needs it. Their corners are fractions of the input's width and height.
    std::vector<Box> confidentBoxes(const Feed& feed, const std::vector<Tensor>& outputs) const {
        return boxesOf(feed, outputs, threshold_);
    }
    /// The same without the threshold, as average precision needs them.
    std::vector<Box> allBoxes(const Feed& feed, const std::vector<Tensor>& outputs) const;

    /// Returns one sample's objects, labelled with the model's classes. Throws if it cannot tell which those are.
    std::vector<TrueBox> objectsIn(const Annotations& sample) const;

    const BoxLayout& layout() const { return layout_; }
    float threshold() const { return threshold_; }

private:
    std::vector<Box> boxesOf(const Feed& feed, const std::vector<Tensor>& outputs, float least) const;

    BoxLayout layout_;
    float threshold_;
    bool hasYFirst_;
};

/// Pairs the reference's boxes with another run's of the same class, greedily and by their IoU.
struct BoxPairing {
    static constexpr float kLeastIou = 0.5F;

    BoxPairing(std::vector<Box> reference, std::vector<Box> other);

    size_t missed() const { return wanted.size() - found; }
    size_t invented() const { return got.size() - found; }

    std::vector<Box> wanted, got;
    std::vector<bool> isFound, isWanted;  // for each of `wanted`, and of `got`
    size_t found = 0;
};

}  // namespace ql

// COCO's mean average precision: over the classes that occur, over IoUs from 0.5 to 0.95, and over 101 recalls.
#pragma once

#include <bitset>

#include "core/task/box_layouts.h"

namespace ql {

/// One picture's boxes, each matched to its objects at each of the ten IoUs.
struct PictureMatches {
    static constexpr size_t kIous = 10;

    struct Match {
        float score;
        std::bitset<kIous> isRight, isIgnored;  // it is ignored if it lies on a crowd
    };
    struct OfClass {
        std::vector<Match> boxes;
        int64_t objects = 0;  // without crowds
    };

    /// `boxes` must be sorted with the highest score first.
    PictureMatches(const std::vector<Box>& boxes, std::vector<TrueBox> objects);

    std::map<int64_t, OfClass> classes;
};

/// Returns it in percent, or 0 if no picture has an object.
double meanAveragePrecision(const std::vector<const PictureMatches*>& pictures);

}  // namespace ql

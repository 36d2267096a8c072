// What is known about samples besides their classes.
#pragma once

#include "kernels/tensor.h"

namespace ql {

/// An object in a picture. Its corners are fractions of the width and the height of the model's input.
struct TrueBox {
    double left, top, right, bottom;
    int64_t label;  // the model's class; or, while `Annotations::categories` is not empty, an index into that list
    bool isCrowd = false;  // it covers many objects, so a box on it is neither right nor wrong
};

/// Each list has an entry for each sample of a feed, or is empty if that is not known.
struct Annotations {
    /// Returns those of one sample.
    Annotations row(size_t index) const;

    /// For conversations, [samples, tokens]: 1 where the logits predict a token of a reply, and 0 elsewhere.
    Tensor predictsReply;
    std::vector<std::string> transcripts;
    std::vector<std::vector<TrueBox>> boxes;
    /// The sorted ids of a COCO file's categories, if their names did not tell which classes of the model they are.
    std::vector<int64_t> categories;
};

}  // namespace ql

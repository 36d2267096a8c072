#pragma once

#include "core/model/model.h"
#include "core/samples/preprocessing.h"

namespace ql {

/// Turns pictures into a model's input.
class PictureInput {
public:
    /// Settles what the steps leave to the model, and refuses what does not fit it.
    PictureInput(const Model& model, Preprocessing steps);

    /// From a file's bytes to the input's size and channels, at the same depth, as [height, width, channels]. Resizing
    /// is antialiased, and agrees with Pillow's.
    Tensor fit(std::string_view file) const;
    /// From those to the input's type and layout, without the batch axis.
    Tensor normalize(const Tensor& fitted) const;
    /// From those to 8-bit RGB, for showing.
    Tensor inTrueColours(const Tensor& fitted) const;

    const Preprocessing& steps() const { return steps_; }  // with no Auto
    bool hasBatchAxis() const { return hasBatchAxis_; }
    /// 0 where the model leaves it open.
    int64_t fixedBatch() const { return fixedBatch_; }
    int64_t channelCount() const;
    /// Whether the input takes integers, and so gets the pictures unscaled.
    bool takesBytes() const { return !isFloat(type_); }

private:
    Preprocessing steps_;
    DType type_;
    int64_t fixedBatch_;
    bool hasBatchAxis_, hasAlpha_;
};

}  // namespace ql

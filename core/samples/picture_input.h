#pragma once

#include "core/model/model.h"
#include "core/task/preprocessing.h"

namespace ql {

/// Where a picture lies in the model's input, after it has been resized, and cropped or padded.
struct PicturePlace {
    struct Span {
        /// Converts a fraction of the picture's side to a fraction of the input's.
        double place(double fraction) const { return start + fraction * length; }

        int64_t pixels;        // of the picture as it is in its file
        double start, length;  // as fractions of the input's side
    };

    Span x, y;
};

/// Returns the model's only input, not counting a `pixel_mask` as DETR has it. The id is invalid if there are more.
TensorId pictureInputOf(const Model& model);

/// Turns pictures into a model's input.
class PictureInput {
public:
    /// Takes the size, layout and channels that `steps` leaves unspecified from the model's input. Throws if the steps
    /// do not fit that input.
    PictureInput(const Model& model, Preprocessing steps);

    /// Decodes the bytes of a picture file, and brings the picture to the input's size and channels. Returns [height,
    /// width, channels], as uint8 or uint16 like the file. Resizing is antialiased, and agrees with Pillow's.
    Tensor fit(std::string_view file) const;
    /// Scales a result of fit() and puts it in the input's layout, without the batch axis. The result is float32 for a
    /// float input, and unscaled pixels for an integer input.
    Tensor normalize(const Tensor& fitted) const;
    /// Returns the feed for a batch of results of normalize(). A `pixel_mask` gets ones, since nothing is padded.
    Feed feedOf(const Tensor& pictures) const;
    /// Decodes the bytes of a picture file, to tell where fit() puts it.
    PicturePlace placementOf(std::string_view file) const;
    /// Converts a result of fit() to 8-bit RGB, for display.
    Tensor toDisplayRgb(const Tensor& fitted) const;

    const Preprocessing& steps() const { return steps_; }  // with every Auto resolved
    bool hasBatchAxis() const { return hasBatchAxis_; }
    /// Returns the model's batch size, or 0 if that is dynamic.
    int64_t fixedBatch() const { return fixedBatch_; }
    int64_t channelCount() const;
    /// Whether the input takes integers, and so gets the pictures unscaled.
    bool takesBytes() const { return !isFloat(type_); }

private:
    Preprocessing steps_;
    DType type_;
    int64_t fixedBatch_;
    std::optional<Value> mask_;
    bool hasBatchAxis_, hasAlpha_, isMaskFirst_;
};

}  // namespace ql

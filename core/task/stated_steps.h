#pragma once

#include "core/task/preprocessor.h"

namespace ql {

/// Single steps for preparing pictures or sound, as the user typed them. Each is empty if it was not given, and is
/// named in errors by its option on the command line.
struct StatedSteps {
    /// Puts the steps on top of the preparation. If that has no settings for their medium, they go on top of the
    /// model's own side file. `medium` chooses the section of `preprocessor`.
    void applyTo(Preparation& preparation, const Path& model, Medium medium, const Progress& progress) const;

    Path preprocessor;  // a side file to follow, in place of the model's own
    std::string preset, size, fit, cropShare, pad, filter, channels, layout, scale, mean, deviation;
    std::string sampleRate, features;
};

}  // namespace ql

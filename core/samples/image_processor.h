// Turns the configuration of an image processor into Quantlens's steps.
#pragma once

#include "core/samples/preprocessing.h"
#include "core/samples/side_config.h"

namespace ql {

/// Of Hugging Face transformers. `modelConfig` is the model's config.json, or empty; its `model_type` implies the class
/// if the file names none. Refuses a class that is not known, and a step that is not supported.
Preprocessing stepsOfImageProcessor(const SideConfig& file, const Path& modelConfig);

/// Of the `pretrained_cfg` in the config.json of a timm model.
Preprocessing stepsOfTimm(const SideConfig& config);

}  // namespace ql

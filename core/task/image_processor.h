// Translates the configuration of an image processor into a `Preprocessing`.
#pragma once

#include "core/support/side_config.h"
#include "core/task/preprocessing.h"

namespace ql {

/// Translates the configuration of a Hugging Face transformers image processor. `modelConfig` is the path of the
/// model's config.json, or empty; its `model_type` implies the processor's class if `file` names none. Throws for an
/// unknown class, and for a step that is not supported.
Preprocessing stepsOfImageProcessor(const SideConfig& file, const Path& modelConfig);

/// Translates the `pretrained_cfg` object from the config.json of a timm model.
Preprocessing stepsOfTimm(const SideConfig& config);

}  // namespace ql

// Infers how a classifier's pictures must be scaled, by running the classifier under each preset.
#pragma once

#include "core/model/model.h"
#include "core/samples/file_list.h"
#include "core/support/progress.h"
#include "core/task/preprocessing.h"

namespace ql {

/// Returns the name of the preset whose scale, mean and std give clearly the most confident and varied FP32
/// predictions. `steps` says how the pictures are resized and cropped. Returns nullopt if the model is not a
/// classifier, if there are too few pictures, or if no preset clearly wins.
std::optional<std::string_view> inferPreset(const Model& model, const FileList& files, const Preprocessing& steps,
                                            const Progress& progress);

}  // namespace ql

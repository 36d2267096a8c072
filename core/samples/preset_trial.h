// Finds how a classifier's pictures are scaled, from its own answers.
#pragma once

#include "core/model/model.h"
#include "core/samples/file_list.h"
#include "core/samples/preprocessing.h"
#include "core/support/progress.h"

namespace ql {

/// The preset whose scale, mean and std the model's FP32 answers clearly single out, with the pictures fitted as
/// `steps` says. Nothing if the model is no classifier, the pictures are too few, or the answers leave a doubt.
std::optional<std::string_view> presetByAnswers(const Model& model, const FileList& files, const Preprocessing& steps,
                                                const Progress& progress);

}  // namespace ql

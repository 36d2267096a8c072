#pragma once

#include "core/samples/raw_samples.h"

namespace ql {

/// Whether the model has a single input that is shaped like a picture: of rank 4, or of rank 3 with an axis of size 3.
bool takesPictures(const Model& model);

/// Makes a sample of each picture file. The preprocessing comes from the options, or else from the model's side files,
/// or else from a trial of the presets.
RawSamples pictureSamples(const Model& model, const FileList& files, const SampleOptions& options,
                          const Progress& progress);

}  // namespace ql

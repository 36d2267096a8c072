#pragma once

#include "core/samples/samples.h"

namespace ql {

/// Whether clips could feed this model only as a stream, because it has more inputs than the sound and its mask.
bool takesStream(const Model& model);

/// Cuts the clips into chunks. Each is a feed, with the states that the FP32 model has reached by then.
Samples streamSamples(const ModelPtr& model, const FileList& files, const SampleOptions& options,
                      const Progress& progress);

}  // namespace ql

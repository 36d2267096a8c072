#pragma once

#include "core/samples/raw_samples.h"

namespace ql {

bool takesPictures(const Model& model);

RawSamples pictureSamples(const Model& model, const FileList& files, const SampleOptions& options,
                          const Progress& progress);

}  // namespace ql

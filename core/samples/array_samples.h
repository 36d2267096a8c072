#pragma once

#include "core/samples/samples.h"

namespace ql {

/// From a file of stacked arrays, or a folder with a file for each feed.
Samples arraySamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress);

/// Of the first input; at least 1.
size_t rowsOf(const Feed& feed);

/// From the options' file, which has one for each feed, or one for each row of the first input.
void addLabels(const Model& model, Samples& samples, const SampleOptions& options, const Progress& progress);

}  // namespace ql

#pragma once

#include "core/samples/samples.h"

namespace ql {

/// By the name's ending.
bool holdsPicture(const Path& path);

/// The JPEG and PNG files in a folder and below it, in natural order, but for hidden ones; or the one that is named.
/// None for a folder of feeds.
std::vector<std::string> picturesAt(const Path& source, const Progress& progress = {});

Samples pictureSamples(const Model& model, const std::vector<std::string>& files, const SampleOptions& options,
                       const Progress& progress);

}  // namespace ql

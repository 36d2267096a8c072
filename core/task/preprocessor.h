// The side files that say how a model's pictures or sound are prepared: preprocessor_config.json and
// processor_config.json of Hugging Face transformers, and config.json of timm.
#pragma once

#include "core/support/files.h"
#include "core/support/progress.h"
#include "core/task/task.h"

namespace ql {

enum class Medium : uint8_t { Pictures, Sound };

/// Finds the file that describes this medium's preprocessing, beside the model or else one folder up. Returns an empty
/// path if there is none.
Path preprocessorFileOf(const Path& model, Medium medium);

/// Reads the settings for one medium from a preprocessor file. An unknown processor class or an unsupported step is an
/// error, which names it and the file. `preferred` chooses the section to read from a file that describes both pictures
/// and sound.
Preparation readPreprocessor(const Path& path, Medium preferred = Medium::Pictures);
/// Like readPreprocessor(), but also tells the user, through `progress`, which settings were read.
Preparation followPreprocessor(const Path& path, Medium preferred, const Progress& progress);
/// Calls followPreprocessor() on the model's own file for this medium. The result is empty if there is no such file.
Preparation followPreprocessorOf(const Path& model, Medium medium, const Progress& progress);

}  // namespace ql

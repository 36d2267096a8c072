// Hugging Face's preprocessor_config.json.
#pragma once

#include "core/samples/options.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

/// One of the two.
struct Preprocessor {
    std::optional<Preprocessing> pictures;
    std::optional<SoundSettings> sound;
};

/// Beside the model, or one folder up; empty if there is none.
Path preprocessorFileOf(const Path& model);

/// A step that is not supported is refused by name. Errors name the file.
Preprocessor readPreprocessor(const Path& path);
/// Like readPreprocessor(), and warns of the settings that it picked up.
Preprocessor followPreprocessor(const Path& path, const Progress& progress);

}  // namespace ql

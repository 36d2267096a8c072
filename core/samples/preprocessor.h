// The side files that say how a model's pictures or sound are prepared: preprocessor_config.json and
// processor_config.json of Hugging Face transformers, and config.json of timm.
#pragma once

#include "core/samples/options.h"
#include "core/support/files.h"
#include "core/support/progress.h"

namespace ql {

enum class Medium : uint8_t { Pictures, Sound };

/// The settings of one medium. Those of the other are absent.
struct Preprocessor {
    std::optional<Preprocessing> pictures;
    std::optional<SoundSettings> sound;
};

/// The file beside the model, or else one folder up, that describes this medium. Empty if there is none.
Path preprocessorFileOf(const Path& model, Medium medium);

/// A processor of an unknown type, and a step that is not supported, are refused by name. Errors name the file.
/// `preferred` chooses between the parts of a file that describes both media.
Preprocessor readPreprocessor(const Path& path, Medium preferred = Medium::Pictures);
/// Like readPreprocessor(), and reports the settings that it picked up.
Preprocessor followPreprocessor(const Path& path, Medium preferred, const Progress& progress);
/// Follows the model's own file for this medium. The result is empty if there is none.
Preprocessor followPreprocessorOf(const Path& model, Medium medium, const Progress& progress);

}  // namespace ql

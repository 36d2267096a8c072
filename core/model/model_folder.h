// A model's folder, as onnxruntime-genai, Optimum and transformers.js load it.
#pragma once

#include <optional>
#include <vector>

#include "core/support/files.h"

namespace ql {

struct ModelFolder {
    /// Returns nullopt unless `path` is a folder. Throws if it holds no ONNX model, or several of which none is plainly
    /// the main one.
    static std::optional<ModelFolder> at(const Path& path);

    bool isForGenai() const { return std::filesystem::exists(root / "genai_config.json"); }

    Path root;
    Path model;    // the main model, relative to the root; of an encoder and a decoder, it is the decoder
    Path encoder;  // the encoder that goes with the decoder, relative to the root; empty if there is none
};

/// Whether the folder has an ONNX file at its top or in `onnx/`.
bool holdsModel(const Path& folder);

/// Returns the main model of a folder, or else the path itself. It refuses a checkpoint of PyTorch, with the command
/// that converts it.
Path modelFileAt(const Path& fileOrFolder);

}  // namespace ql

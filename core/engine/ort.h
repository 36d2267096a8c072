// A wrapper of ONNX Runtime, which is loaded when first needed. If a `library` path is empty, the path comes from
// QUANTLENS_ONNXRUNTIME. Failing that, the library bundled with the program is used, or else the system's.
#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

struct OrtSession;

namespace ql::ort {

/// Returns ONNX Runtime's version. Throws if the library does not load.
std::string version(const std::string& library = {});

/// Options for a session as a user would deploy it: with graph optimisations, on as many threads as the engine uses.
struct Deployment {
    std::string library;
    /// Where to save the optimised graph; empty not to save it. Without `profile`, layout optimisations are then turned
    /// off, so that the saved graph shows only the fusions.
    Path optimisedModel;
    bool isLarge = false;  // saves that graph's weights in an external file
    Path profile;          // the prefix of the profile's file name; empty to disable profiling
};

class Library;

class Session {
public:
    /// Creates a session for a fallback node. It has no graph optimisations, and runs on the calling thread alone so
    /// that it does not compete with the engine's threads.
    explicit Session(std::string_view modelBytes);
    Session(const Path& model, const Deployment& deployment);

    /// Runs the model. Sequences, maps and optionals are passed and returned as tensors of type Opaque.
    std::vector<Tensor> run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                            const std::vector<std::string>& outputNames) const;
    /// Converts a sequence of maps that run() has returned to [maps, keys], with a column for each of these keys.
    Tensor rowsOfMaps(const Tensor& maps, const std::vector<std::string>& keys) const;
    /// Stops profiling, writes the profile, and returns the path of its file.
    Path endProfile() const;

private:
    const Library* library_;
    std::shared_ptr<OrtSession> session_;
};

}  // namespace ql::ort

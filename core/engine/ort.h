// ONNX Runtime, loaded when first needed. Without a path, that is the library that QUANTLENS_ONNXRUNTIME names, or else
// the one beside the program.
#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

struct OrtSession;

namespace ql::ort {

/// An error if the library does not load.
std::string version(const std::string& library = {});

/// A session as a user would deploy it: optimised, on as many threads as the engine has.
struct Deployment {
    std::string library;
    Path optimisedModel;   // where to save the graph after fusion; without a profile, before any change of layout
    bool isLarge = false;  // too large for one file
    Path profile;          // the start of the name of a file for each node's times
};

class Library;

class Session {
public:
    /// Runs on the calling thread alone, with no optimisation, so that it leaves the engine's cores to the engine.
    explicit Session(std::string_view modelBytes);
    Session(const Path& model, const Deployment& deployment);

    /// Sequences, maps and optionals come and go as Opaque tensors.
    std::vector<Tensor> run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                            const std::vector<std::string>& outputNames) const;
    /// Writes the profile, and returns its file.
    Path endProfile() const;

private:
    const Library* library_;
    std::shared_ptr<OrtSession> session_;
};

}  // namespace ql::ort

// ONNX Runtime, loaded when first needed: the file that QUANTLENS_ONNXRUNTIME names, or else the one beside the
// program.
#pragma once

#include "kernels/tensor.h"

struct OrtSession;

namespace ql::ort {

/// An error if the library does not load.
std::string version();

/// Runs a model on the calling thread alone, with no optimisation, so that it leaves the engine's cores to the engine.
class Session {
public:
    explicit Session(std::string_view modelBytes);

    /// Sequences, maps and optionals come and go as Opaque tensors.
    std::vector<Tensor> run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                            const std::vector<std::string>& outputNames) const;

private:
    std::shared_ptr<OrtSession> session_;
};

}  // namespace ql::ort

#pragma once

#include "core/support/python_tool.h"
#include "core/task/roles.h"

namespace ql {

/// A language model's folder that is loaded in onnxruntime-genai, which must be installed for the Python.
class GenaiSession {
public:
    /// Loads the folder that holds `model`. Throws if it has no genai_config.json, or if onnxruntime-genai refuses it.
    GenaiSession(const Model& model, const std::string& python);

    /// Returns the logits of one text without padding. The model's other outputs are invalid tensors.
    std::vector<Tensor> run(const Feed& feed);

    const std::string& version() const { return version_; }
    /// The time that onnxruntime-genai took in the latest run().
    double milliseconds() const { return milliseconds_; }

private:
    Roles roles_;
    std::string folder_, logitsName_, version_;
    PythonTool tool_;
    double milliseconds_ = 0;
};

}  // namespace ql

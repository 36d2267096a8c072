// The runtimes that an export can be run in, as a user would deploy it.
#pragma once

#include <functional>

#include "core/engine/runner.h"
#include "core/quant/recipe/recipe.h"
#include "core/support/files.h"

namespace ql {

enum class Runtime : uint8_t { OnnxRuntime, OpenVino };
constexpr std::array<std::string_view, 2> kRuntimeNames{"onnxruntime", "openvino"};
constexpr std::array<std::string_view, 2> kRuntimeTitles{"ONNX Runtime", "OpenVINO"};

inline std::string_view nameOf(Runtime runtime) { return nameIn(kRuntimeNames, runtime); }
inline std::string_view titleOf(Runtime runtime) { return nameIn(kRuntimeTitles, runtime); }

/// Returns the runtime in which to run exports for `target`: OpenVINO for the OpenVINO target, and ONNX Runtime for all
/// others.
Runtime runtimeFor(Target target);

constexpr std::string_view kGenaiName = "onnxruntime-genai";

struct RuntimeChoice {
    Runtime kind = Runtime::OnnxRuntime;
    std::string library;  // the path of the runtime's library; empty for the default
    /// Whether ONNX Runtime is reached through onnxruntime-genai, in the Python `python`. Kernels and the layers' times
    /// still come from `library`.
    bool isThroughGenai = false;
    std::string python;

    /// Returns the runtime's version. Throws if the library does not load.
    std::string version() const;
};

/// Returns what runs a model in this runtime, with the observed tensors as its outputs.
MakeObservedRun observedIn(const RuntimeChoice& runtime);

/// A model file that is loaded in a runtime and ready to run. Error messages name the file.
class RuntimeSession {
public:
    /// Loads `file`, which must hold `model`. run() returns the model outputs listed in `outputs`. Random operators are
    /// given fixed noise, as they are in the engine (see fixNoise()).
    RuntimeSession(const Model& model, const Path& file, const std::vector<TensorId>& outputs,
                   const RuntimeChoice& runtime);

    std::vector<Tensor> run(const std::vector<Tensor>& feed);
    /// The median time of the calls to run() so far.
    double medianMilliseconds() const;
    /// Empty unless the model runs through onnxruntime-genai.
    std::string genaiVersion() const;

private:
    std::string file_;
    RunModel run_;
    std::shared_ptr<class GenaiSession> genai_;
    std::vector<double> times_;
};

}  // namespace ql

// The runtimes that an export can be run in, as a user would deploy it.
#pragma once

#include <functional>

#include "core/quant/recipe/recipe.h"
#include "core/support/files.h"

namespace ql {

enum class Runtime : uint8_t { OnnxRuntime, OpenVino };
constexpr std::array<std::string_view, 2> kRuntimeNames{"onnxruntime", "openvino"};
constexpr std::array<std::string_view, 2> kRuntimeTitles{"ONNX Runtime", "OpenVINO"};

inline std::string_view nameOf(Runtime runtime) { return nameIn(kRuntimeNames, runtime); }
inline std::string_view titleOf(Runtime runtime) { return nameIn(kRuntimeTitles, runtime); }

/// The runtime of the target's name, or else ONNX Runtime.
Runtime runtimeFor(Target target);

struct RuntimeChoice {
    Runtime kind = Runtime::OnnxRuntime;
    std::string library;  // empty for the usual one

    /// An error if the library does not load.
    std::string version() const;
};

/// A model's file, open in a runtime. Errors name the file.
class Deployed {
public:
    /// `file` holds `model`, and a run gives these of its outputs. Noise that it draws is fixed, as in the engine.
    Deployed(const Model& model, const Path& file, const std::vector<TensorId>& outputs, const RuntimeChoice& runtime);

    std::vector<Tensor> run(const std::vector<Tensor>& feed);
    /// Of the runs so far.
    double medianMilliseconds() const;

private:
    std::string file_;
    std::function<std::vector<Tensor>(const std::vector<Tensor>&)> run_;
    std::vector<double> times_;
};

}  // namespace ql

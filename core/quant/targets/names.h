// The runtimes that an export can be for. target.h has what the quantizer knows of each.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ql {

enum class Target : uint8_t { OnnxRuntime, TensorRt, Simulate, OpenVino, Qnn, OnnxRuntimeCuda };
constexpr std::array<std::string_view, 6> kTargetNames{"onnxruntime", "tensorrt", "simulate",
                                                       "openvino",    "qnn",      "onnxruntime-cuda"};

struct TargetRules;
const TargetRules& rulesOf(Target target);

}  // namespace ql

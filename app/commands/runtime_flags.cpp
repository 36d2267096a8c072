#include "app/commands/runtime_flags.h"
#include "core/support/names.h"

namespace ql::cli {

void RuntimeFlags::declare(std::vector<Option>& options) {
    options.insert(options.end(),
                   {{"--runtime", &name_,
                     allowsGenai_ ? "onnxruntime, openvino, or onnxruntime-genai for a folder of it (default: openvino "
                                    "for a recipe with that target)"
                                  : "onnxruntime or openvino (default: openvino for a recipe with that target)"},
                    {"--onnxruntime", &libraries_.at(0), "Your own ONNX Runtime library, 1.17 or later"},
                    {"--openvino", &libraries_.at(1), "OpenVINO's library libopenvino_c, or its folder"}});
}

RuntimeChoice RuntimeFlags::open(Target target) const {
    std::optional<Runtime> chosen;
    const bool isGenai = allowsGenai_ && lowerCase(name_) == kGenaiName;
    if (!name_.empty()) chosen = isGenai ? Runtime::OnnxRuntime : parseChoice<Runtime>(name_, kRuntimeNames, "runtime");
    for (size_t i = 0; i < libraries_.size(); ++i) {
        if (libraries_[i].empty()) continue;
        chosen = chosen.value_or(static_cast<Runtime>(i));
        require(chosen == static_cast<Runtime>(i), "--{} names a library of {}, but the runtime is {}",
                kRuntimeNames[i], kRuntimeTitles[i], titleOf(*chosen));
    }
    const Runtime kind = chosen.value_or(runtimeFor(target));
    RuntimeChoice runtime{kind, libraries_[static_cast<size_t>(kind)], isGenai};
    runtime.version();
    return runtime;
}

}  // namespace ql::cli

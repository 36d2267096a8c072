#include "app/cli/flags.h"

#include "core/engine/devices.h"
#include "core/support/choices.h"
#include "kernels/parallel.h"

namespace ql::cli {

void EngineFlags::declare(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {
            {"--device", &device, "cpu (default), cuda[:N], or auto for a GPU that passes its checks and else the CPU"},
            {"--tf32", &allowsTf32_,
             "Let a GPU multiply FP32 operands in TF32, which is faster and has FP16's precision"},
            {"--threads", &threads_, "CPU threads (default: one for each core)"},
            {"--no-fallback", &noFallback_, "Refuse nodes that ONNX Runtime would compute"},
        });
}

Engine EngineFlags::openOn(const std::string& name, const Progress& progress) const {
    constexpr int64_t kMostThreads = 1024;
    if (threads_ != INT64_MIN) {
        require(threads_ > 0 && threads_ <= kMostThreads, "--threads must be from 1 to {}", kMostThreads);
        setThreadCount(static_cast<int>(threads_));
    }
    return {.allowFallback = !noFallback_,
            .device = concerning("--device", [&] { return openCheckedDevice(name, allowsTf32_, progress); })};
}

void RecipeFlags::declare(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {
            {"--precision", &precision,
             "fp32, fp16, bf16, int8, int8-dynamic, w8a16, w8, w4 or fp8, for every node where it is valid and safe"},
            {"--set", &settings_,
             "GLOB=P for nodes by name or module, or op:OP=P by operator; repeatable, and the later wins"},
            {"--recipe", &file, "The same choices from a file; other options go on top of it"},
            {"--block", &block_,
             "The weights that share a scale in w4 and w8: 16 to 256 (default 32, or 64 for tensorrt)"},
            {"--w4-input", &blockInput_,
             "What ONNX Runtime multiplies 4-bit weights by: int8, fp32, or auto (default: fp32 for a language model "
             "without a cache)"},
            {"--recovery", &recovery,
             "What is done for integer weights beyond ranges and rounding: none, auto (default) or best, which may "
             "take minutes"},
            {"--method", &method_, "How ranges are chosen: mse (default), minmax, percentile or entropy"},
            {"--percentile", &percentile_, "For --method percentile: the share kept on each side (default 99.999)"},
            {"--ranges", &ranges, "Calibrate from this FP32 capture, not from --data"},
            {"--target", &target_,
             "The runtime that it is for: onnxruntime (default), onnxruntime-cuda, tensorrt, openvino, qnn or "
             "simulate"},
            {"--per-tensor", &perTensor_, "One INT8 scale for each weight, not for each output channel"},
            {"--symmetric", &symmetric_, "Activations in int8 around zero, not in uint8 with a zero point"},
            {"--weight-bits", &weightBits_, "auto (default: as many as cannot saturate on a CPU without VNNI), 8 or 7"},
            {"--rounding", &rounding_, "Of a Conv's weights: balanced (default: so that the errors cancel) or nearest"},
            {"--strip-prefix", &stripPrefix_,
             "Remove this from the start of the weights' names; `auto` for a known wrapper's"},
        });
}

Recipe RecipeFlags::over(Recipe recipe) const {
    if (!stripPrefix_.empty()) recipe.stripPrefix = stripPrefix_;
    if (!precision.empty()) recipe.setBase(Format::parse(precision));
    for (const std::string& setting : settings_)
        recipe.rules.push_back(concerning("--set", [&] { return Rule::parse(setting); }));
    if (!target_.empty()) recipe.target = parseTarget(target_);
    if (percentile_ != -HUGE_VAL) {
        require(percentile_ > 50 && percentile_ <= 100, "--percentile must be above 50, and at most 100");
        recipe.calibration = {Method::Percentile, percentile_};
    }
    if (!recovery.empty()) recipe.recovery = parseRecovery(recovery);
    if (!method_.empty()) recipe.calibration.method = parseMethod(method_);
    if (!weightBits_.empty()) recipe.weightBits = parseWeightBits(weightBits_);
    if (!rounding_.empty()) recipe.rounding = parseChoice<WeightRounding>(rounding_, kRoundingNames, "rounding");
    recipe.perChannel = recipe.perChannel && !perTensor_;
    recipe.symmetric = recipe.symmetric || symmetric_;
    if (!block_.empty()) recipe.block = parseBlock(block_);
    if (!blockInput_.empty()) recipe.blockInput = parseChoice<BlockInput>(blockInput_, kBlockInputNames, "type");
    recipe.checkFormats();
    return recipe;
}

void RecipeFlags::describeTo(Project& project) const {
    project.recipeFile = file;
    project.rangesFile = ranges;
    project.typedRules = settings_;
}

void OutputFlags::declare(std::vector<Option>& options) {
    options.push_back({"--overwrite", &overwrites, "Replace a file even if it is not an earlier output of this kind"});
}

}  // namespace ql::cli

#include "app/cli/flags.h"

#include "core/capture/capture.h"
#include "core/capture/capture_reader.h"
#include "core/engine/devices.h"
#include "core/support/choices.h"
#include "kernels/parallel.h"

namespace ql::cli {

void EngineFlags::declare(std::vector<Option>& options) {
    options.insert(options.end(),
                   {
                       {"--device", &device, "cpu (default) or cuda[:N]"},
                       {"--tf32", &allowsTf32_,
                        "Let a GPU multiply FP32 operands in TF32, which is faster and has FP16's precision"},
                       {"--threads", &threads_, "CPU threads (default: one for each core)"},
                       {"--no-fallback", &noFallback_, "Refuse nodes that ONNX Runtime would compute"},
                   });
}

Engine EngineFlags::openOn(const std::string& name, const Progress& progress) const {
    constexpr int64_t kMostThreads = 1024;
    if (threads_ != INT64_MIN) {
        require(threads_ > 0 && threads_ <= kMostThreads, "--threads must be from 1 to ", kMostThreads);
        setThreadCount(static_cast<int>(threads_));
    }
    const std::shared_ptr<Device> opened = concerning("--device", [&] { return openDevice(name, allowsTf32_); });
    if (opened) turnOffFaultyKernels(*opened, progress);
    return {.allowFallback = !noFallback_, .device = opened};
}

void SampleFlags::declare(std::vector<Option>& options, bool needsData) {
    options.insert(
        options.end(),
        {
            {"--data", &data,
             "Samples: a .npz, .npy, .h5 or .txt file, a folder of .npz files or of pictures, or random[:N]",
             needsData},
            {"--samples", &limit_, "Use only the first N feeds"},
            {"--batch", &batch_, "Samples in each feed, where the model leaves that open (default 1)"},
            {"--dim", &dims_, "NAME=SIZE of a symbolic dimension, for random samples; repeatable"},
            {"--labels", &labels_,
             "Each sample's class: an array, or a text or CSV file (default: pictures' subfolders)"},
            {"--label-column", &labelColumn_, "The column of --labels to read: its title, or its number from 1"},
            {"--outputs", &outputs_,
             "A glob over the outputs that count in the score (default: all but a decoder's cache)"},
            {"--tokenizer", &tokenizer_,
             "Text: a tokenizer.json (default: the one beside the model, or one folder up)"},
            {"--window", &window_, "Text: join the lines, and cut them into feeds of N tokens"},
            {"--preset", &preset_,
             "Pictures: unit (0 to 1; default), imagenet, yolo, signed (-1 to 1) or bytes (0 to 255)"},
            {"--size", &size_, "Pictures: WIDTHxHEIGHT, where the model leaves that open"},
            {"--fit", &fit_, "Pictures: stretch, crop or letterbox"},
            {"--crop-share", &cropShare_, "Pictures: the share of the shorter side that the crop keeps"},
            {"--pad", &pad_, "Pictures: the grey of a letterbox's bars"},
            {"--filter", &filter_, "Pictures: bilinear or bicubic"},
            {"--channels", &channels_, "Pictures: rgb, bgr or grey"},
            {"--layout", &layout_, "Pictures: nchw or nhwc"},
            {"--scale", &scale_, "Pictures: the input is (byte * scale - mean) / std; such as 1/255"},
            {"--mean", &mean_, "Pictures: one number, or three with commas"},
            {"--std", &deviation_, "Pictures: one number, or three with commas"},
        });
}

std::optional<Preprocessing> SampleFlags::preprocessingOver(std::optional<Preprocessing> given) const {
    if (text(preset_, size_, fit_, cropShare_, pad_, filter_, channels_, layout_, scale_, mean_, deviation_).empty())
        return given;
    Preprocessing steps = preset_.empty() ? given.value_or(Preprocessing()) : presetNamed(preset_);
    if (!size_.empty()) {
        const size_t cross = size_.find_first_of("xX");
        steps.width = parseCount(size_.substr(0, cross), "--size");
        steps.height = cross == std::string::npos ? steps.width : parseCount(size_.substr(cross + 1), "--size");
    }
    if (!fit_.empty()) steps.fit = parseChoice<Preprocessing::Fit>(fit_, kFitNames, "fit");
    if (!cropShare_.empty() && fit_.empty()) steps.fit = Preprocessing::Fit::Crop;
    if (!cropShare_.empty()) steps.cropShare = parseNumber(cropShare_, "--crop-share");
    if (!pad_.empty()) steps.pad = parseCount(pad_, "--pad");
    if (!filter_.empty()) steps.filter = parseChoice<Preprocessing::Filter>(filter_, kFilterNames, "filter");
    if (!channels_.empty())
        steps.channels = parseChoice<Preprocessing::Channels>(channels_, kChannelsNames, "choice of channels");
    if (!layout_.empty()) steps.order = parseChoice<Preprocessing::Order>(layout_, kOrderNames, "layout");
    if (!scale_.empty()) steps.scale = parseNumber(scale_, "--scale");
    if (!mean_.empty()) steps.mean = parseNumbers(mean_, "--mean");
    if (!deviation_.empty()) steps.deviation = parseNumbers(deviation_, "--std");
    steps.check();
    return steps;
}

void SampleFlags::applyTo(Recipe& recipe) const {
    recipe.preprocessing = preprocessingOver(recipe.preprocessing);
    if (!outputs_.empty()) recipe.outputs = outputs_;
    if (!tokenizer_.empty()) recipe.text.tokenizer = tokenizer_;
    if (!window_.empty()) recipe.text.window = parseCount(window_, "--window");
    require(window_.empty() || recipe.text.window > 0, "--window must be positive");
    // A recipe's labels belong to its own samples.
    if (std::error_code missing; !labels_.empty() || !std::filesystem::equivalent(data, recipe.samples, missing))
        std::tie(recipe.labels, recipe.labelColumn) = std::pair(labels_, "");
    if (!labelColumn_.empty()) recipe.labelColumn = labelColumn_;
}

Samples SampleFlags::openAt(const std::string& source, const ModelPtr& model, const Recipe& recipe,
                            const Progress& progress) const {
    require(limit_ > 0, "--samples must be positive");
    SampleOptions chosen{
        .source = source, .batch = batch_, .limit = limit_, .preprocessing = recipe.preprocessing, .text = recipe.text};
    if (source == data) std::tie(chosen.labels, chosen.labelColumn) = std::tie(recipe.labels, recipe.labelColumn);
    for (const std::string& dim : dims_) {
        const size_t equals = dim.rfind('=');
        require(equals != std::string::npos, "--dim: '", dim, "' is not of the form NAME=SIZE");
        chosen.dims[dim.substr(0, equals)] = parseCount(dim.substr(equals + 1), "--dim");
    }
    return openSamples(model, chosen, progress);
}

void RecipeFlags::declare(std::vector<Option>& options) {
    options.insert(
        options.end(),
        {
            {"--precision", &precision,
             "fp32, fp16, bf16, int8, int8-dynamic, w8a16, w8, w4 or fp8, for every node where it is valid and safe"},
            {"--set", &settings_, "GLOB=P for nodes by name, or op:OP=P by operator; repeatable, and the later wins"},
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
            {"--target", &target_, "The graph's dialect: onnxruntime (default), tensorrt or simulate"},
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
    if (!precision.empty()) recipe.base = parsePrecision(precision);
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
    if (recipe.mentions(isWeightOnly)) recipe.blockSize();  // which refuses one that the target has not
    return recipe;
}

void RecipeFlags::checkRules(const Model& model, const Recipe& recipe, const Progress& progress) const {
    const auto typed = std::span(recipe.rules).last(settings_.size());
    for (const Rule& rule : unmatchedRules(model, recipe)) {
        const std::string sentence = text(nameIn(kRuleKeys, rule.by), " '", rule.pattern, "' matches no node");
        require(std::ranges::count(typed, rule) == 0, "--set: ", sentence, "; `inspect --nodes` lists them");
        progress.warn(text(file, file.empty() ? "" : ": ", "the rule for ", sentence));
    }
}

std::shared_ptr<const Records> RecipeFlags::records(const ModelPtr& model, const Recipe& recipe, const Samples* samples,
                                                    const Engine& engine, const Progress& progress,
                                                    bool ofEveryTensor) const {
    if (!ranges.empty()) return std::make_shared<const Records>(readRecords(ranges, model));
    require(samples != nullptr || !recipe.mentions(hasStaticRanges),
            recipe.mentions(Precision::Int8)  ? "int8"
            : recipe.mentions(Precision::Fp8) ? "fp8"
                                              : "w8a16",
            " needs ranges: give --data or --ranges, or choose int8-dynamic, w8 or w4, which need neither");
    if (samples == nullptr || !(recipe.quantizesAnything() || ofEveryTensor)) return nullptr;
    // Converting to 16 bits looks at every tensor.
    return std::make_shared<const Records>(
        calibrate(model, ofEveryTensor ? Recipe{Precision::Fp16} : recipe, *samples, engine, progress));
}

}  // namespace ql::cli

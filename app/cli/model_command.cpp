#include "app/cli/model_command.h"

#include <charconv>

#include "app/cli/terminal.h"
#include "core/capture/capture.h"
#include "core/capture/capture_file.h"
#include "core/engine/devices.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/precision/export.h"
#include "kernels/parallel.h"

namespace ql::cli {
namespace {

void reportDecisions(const Lowered& lowered, const Progress& progress, Report& report) {
    const Model& model = *lowered.source;
    const auto labels = nodeLabels(model);
    std::vector<std::string> counts;
    for (size_t i = 0; i < kPrecisionNames.size(); ++i) {
        const int64_t count = lowered.countIn(static_cast<Precision>(i));
        report.json["precisions"][kPrecisionNames[i]] = count;
        if (count > 0) counts.push_back(text(count, " ", kPrecisionNames[i]));
    }
    std::map<std::string, std::vector<std::string>> byReason;
    report.json["left_out"] = Json::array();
    for (const NodeId id : model.nodes.ids()) {
        const Decision& decision = lowered.decisions[id];
        if (decision.isLeftOut()) {
            byReason[decision.note].push_back(labels[id]);
            report.json["left_out"].push_back({{"node", labels[id]},
                                               {"op", model[id].op},
                                               {"asked", nameOf(decision.asked)},
                                               {"reason", decision.note}});
        } else if (decision.computes && !decision.note.empty()) {
            progress.warn(
                text(describeNode(model, id), " is ", nameOf(decision.precision), " as asked, but ", decision.note));
        }
    }
    if (!lowered.recipe.lowersAnything()) return;
    report.text += text("Nodes: ", joinText(counts), "\n");
    for (auto& [reason, nodes] : byReason) {
        constexpr size_t kShown = 4;
        const size_t count = nodes.size();
        nodes.resize(std::min(count, kShown));
        report.text +=
            text("Left in FP32, since ", reason, ":\n",
                 table({{joinText(nodes) + (count > kShown ? text(" and ", count - kShown, " more") : "")}}));
    }
}

void refuseIdleRecipe(const Lowered& lowered) {
    if (!lowered.recipe.lowersAnything() || lowered.changesAnything()) return;
    std::set<std::string> reasons;
    for (const Decision& decision : lowered.decisions)
        if (decision.asked != Precision::Fp32 && reasons.size() < 5) reasons.insert(decision.note);
    fail(ErrorKind::Unmet, "no node was lowered",
         reasons.empty() ? "" : "; of each that was asked for, one of these holds:\n  ",
         joinText({reasons.begin(), reasons.end()}, "\n  "));
}

}  // namespace

std::string reportMedian(std::vector<double> milliseconds, Report& report) {
    std::ranges::sort(milliseconds);
    const double median = milliseconds[milliseconds.size() / 2];
    report.json["ms_per_feed"] = median;
    return text(fixedText(median, 2), " ms each (median)");
}

int64_t parseCount(std::string_view digits, std::string_view what) {
    int64_t count = -1;
    const char* end = digits.data() + digits.size();
    require(std::from_chars(std::to_address(digits.begin()), end, count).ptr == end && count >= 0, what, ": '", digits,
            "' is not a whole number from 0");
    return count;
}

ModelCommand::ModelCommand(const std::string& outputHelp, bool needsData) {
    options = {
        {"MODEL", &model_, "The ONNX model", true},
        {"-o,--output", &output_, outputHelp, true},
        {"--data", &data_, "Samples: a .npz or .npy file, a folder with a file for each feed, or random[:N]",
         needsData},
        {"--samples", &samples_, "Use only the first N feeds"},
        {"--batch", &batch_, "Samples in each feed, where the model leaves that open (default 1)"},
        {"--dim", &dims_, "NAME=SIZE of a symbolic dimension, for random samples; repeatable"},
        {"--precision", &precision_,
         "fp32, fp16, bf16, int8 or int8-dynamic, for every node where it is valid and safe"},
        {"--set", &settings_, "GLOB=P for nodes by name, or op:OP=P by operator; repeatable, and the later wins"},
        {"--recipe", &recipe_, "The same choices from a file; other options go on top of it"},
        {"--method", &method_, "How ranges are chosen: mse (default), minmax, percentile or entropy"},
        {"--percentile", &percentile_, "For --method percentile: the share kept on each side (default 99.999)"},
        {"--ranges", &ranges_, "Calibrate from this FP32 capture, not from --data"},
        {"--target", &target_, "The graph's dialect: onnxruntime (default), tensorrt or simulate"},
        {"--per-tensor", &perTensor_, "One INT8 scale for each weight, not for each output channel"},
        {"--symmetric", &symmetric_, "Activations in int8 around zero, not in uint8 with a zero point"},
        {"--weight-bits", &weightBits_, "auto (default: as many as cannot saturate on a CPU without VNNI), 8 or 7"},
        {"--device", &device_, "cpu (default) or cuda[:N]"},
        {"--tf32", &allowsTf32_, "Let a GPU multiply FP32 operands in TF32, which is faster and has FP16's precision"},
        {"--threads", &threads_, "CPU threads (default: one for each core)"},
        {"--no-fallback", &noFallback_, "Refuse nodes that ONNX Runtime would compute"},
    };
}

Recipe ModelCommand::readRecipe() const {
    Recipe recipe = recipe_.empty() ? Recipe() : loadRecipe(recipe_);
    if (!precision_.empty()) recipe.base = parsePrecision(precision_);
    for (const std::string& setting : settings_)
        recipe.rules.push_back(concerning("--set", [&] { return Rule::parse(setting); }));
    if (!target_.empty()) recipe.target = parseTarget(target_);
    if (percentile_ != -HUGE_VAL) {
        require(percentile_ > 50 && percentile_ <= 100, "--percentile must be above 50, and at most 100");
        recipe.calibration = {Method::Percentile, percentile_};
    }
    if (!method_.empty()) recipe.calibration.method = parseMethod(method_);
    if (!weightBits_.empty()) recipe.weightBits = parseWeightBits(weightBits_);
    recipe.perChannel = recipe.perChannel && !perTensor_;
    recipe.symmetric = recipe.symmetric || symmetric_;
    return recipe;
}

SampleOptions ModelCommand::sampleOptions() const {
    require(samples_ > 0, "--samples must be positive");
    SampleOptions chosen{data_, batch_, samples_};
    for (const std::string& dim : dims_) {
        const size_t equals = dim.rfind('=');
        require(equals != std::string::npos, "--dim: '", dim, "' is not of the form NAME=SIZE");
        chosen.dims[dim.substr(0, equals)] = parseCount(dim.substr(equals + 1), "--dim");
    }
    return chosen;
}

Engine ModelCommand::makeEngine(const Progress& progress) const {
    constexpr int64_t kMostThreads = 1024;
    if (threads_ != INT64_MIN) {
        require(threads_ > 0 && threads_ <= kMostThreads, "--threads must be from 1 to ", kMostThreads);
        setThreadCount(static_cast<int>(threads_));
    }
    const std::shared_ptr<Device> device = concerning("--device", [&] { return openDevice(device_, allowsTf32_); });
    if (device) turnOffFaultyKernels(*device, progress);
    return {.allowFallback = !noFallback_, .device = device};
}

Lowered ModelCommand::lowerModel(const ModelPtr& model, const Recipe& recipe, const Samples* samples,
                                 const Engine& engine, const Progress& progress) const {
    const std::vector<Rule> unmatched = unmatchedRules(*model, recipe);
    const auto typed = std::span(recipe.rules).last(settings_.size());
    for (const Rule& rule : unmatched) {
        const std::string sentence =
            text(kRuleKeys[static_cast<size_t>(rule.by)], " '", rule.pattern, "' matches no node");
        require(std::ranges::count(typed, rule) == 0, "--set: ", sentence, "; `inspect --nodes` lists them");
        progress.warn(text(recipe_, ": the rule for ", sentence));
    }
    std::optional<Records> records;
    if (!ranges_.empty()) {
        records = readRecords(ranges_, *model);
    } else if (samples != nullptr && recipe.lowersAnything()) {
        records = calibrate(model, recipe, *samples, engine, progress);
    }
    require(records || !recipe.mentions(Precision::Int8),
            "int8 needs ranges: give --data or --ranges, or choose int8-dynamic, which needs neither");
    return lower(model, recipe, records ? &*records : nullptr, engine);
}

Report ModelCommand::run(const Progress& progress) {
    check();
    const Engine engine = makeEngine(progress);
    const Recipe recipe = readRecipe();
    const ModelPtr model = loadModel(model_);
    refuseOverwritingModel(output_, *model);
    for (const std::string& input : {recipe_, ranges_}) refuseOverwriting(output_, input);
    concerning(output_, [&] { StagedOutput{output_}; });  // finds a bad place before the work, not after it
    const Samples samples = data_.empty() ? Samples() : openSamples(model, sampleOptions(), progress);
    samples.refuseOverwritingWith(output_);
    const Samples* given = data_.empty() ? nullptr : &samples;
    const Job job{lowerModel(model, recipe, given, engine, progress), given, engine, output_};
    refuseIdleRecipe(job.lowered);
    for (const std::string& warning : job.lowered.warnings) progress.warn(warning);
    Report report{.json = {{"model", model_}, {"output", output_}, {"device", device_}}};
    reportDecisions(job.lowered, progress, report);
    work(job, progress, report);
    const WeightStore::Usage usage = engine.store->usage();
    report.json["weight_store"] = {
        {"entries", usage.entries}, {"bytes", usage.bytes}, {"hits", usage.hits}, {"misses", usage.misses}};
    return report;
}

}  // namespace ql::cli

#include "core/analysis/verify.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "core/engine/ort.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "kernels/timing.h"

namespace ql {
namespace {

/// The export's outputs in the source's order: by name, or else by position.
std::vector<TensorId> outputsLike(const Model& source, const Model& exported) {
    const std::vector<std::string> names = namesOf(exported, exported.outputs());
    std::vector<TensorId> outputs;
    for (const std::string& name : namesOf(source, source.outputs())) {
        const auto found = std::ranges::find(names, name);
        require(found != names.end() || names.size() == source.outputs().size(), exported.path, ": it has no output '",
                name, "'");
        outputs.push_back(exported.outputs()[found != names.end() ? found - names.begin() : outputs.size()]);
    }
    return outputs;
}

uint64_t bytesOnDisk(const Model& model) {
    uint64_t bytes = model.fileBytes;
    for (const std::string& file : model.dataFiles) bytes += concerning(file, [&] { return fileSize(file); });
    return bytes;
}

class Deployed {
public:
    Deployed(const Model& model, const std::vector<TensorId>& outputs, const ort::Deployment& deployment)
        : path_(model.path),
          session_(concerning(path_, [&] { return ort::Session(path_, deployment); })),
          inputs_(namesOf(model, model.inputs())),
          outputs_(namesOf(model, outputs)) {}

    std::vector<Tensor> run(const Feed& feed) {
        const Stopwatch watch;
        std::vector<Tensor> results = concerning(path_, [&] { return session_.run(inputs_, feed, outputs_); });
        times_.push_back(watch.milliseconds());
        return results;
    }

    double medianMilliseconds() const { return medianOf(times_); }
    const ort::Session& session() const { return session_; }

private:
    std::string path_;
    ort::Session session_;
    std::vector<std::string> inputs_, outputs_;
    std::vector<double> times_;
};

/// The first run, which also allocates and packs, is left out. So are the nodes that own subgraphs.
std::vector<std::pair<std::string, double>> timeByOperator(const Path& profile) {
    const auto events = nlohmann::json::parse(readFile(profile), nullptr, false);
    std::map<std::string, double> times;
    double total = 0;
    bool isWarm = false;
    for (const auto& event : events) {
        if (!event.is_object()) continue;
        isWarm = isWarm || event.value("name", "") == "model_run";
        const std::string op = event.value("/args/op_name"_json_pointer, "");
        if (!isWarm || op.empty() || op == "If" || op == "Loop" || op == "Scan") continue;
        times[op] += event.value("dur", 0.0);
        total += event.value("dur", 0.0);
    }
    std::vector<std::pair<std::string, double>> shares(times.begin(), times.end());
    for (auto& [op, time] : shares) time /= std::max(total, 1.0);
    std::ranges::stable_sort(shares, std::greater(), &std::pair<std::string, double>::second);
    return shares;
}

void inspectKernels(const Model& exported, const Feed& feed, const std::string& library, Verification& result) {
    constexpr int kProfiledRuns = 4;
    constexpr uint64_t kLargestWhole = 500'000'000;  // folding may widen its weights to four times the size
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "optimised.onnx");
    try {
        Deployed(exported, {}, {library, scratch.path(), bytesOnDisk(exported) > kLargestWhole});
    } catch (const Error& error) {
        fail(ErrorKind::Unmet, error.what());
    }
    const ModelPtr optimised = loadModel(scratch.path());
    result.kernels = kernelsUsed(exported, *optimised);
    const IdVector<TensorId, bool> isShape = shapeTensors(*optimised);
    for (const NodeId id : liveNodes(*optimised)) {
        const Node& node = (*optimised)[id];
        if (node.isAny({"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "Cast"}) &&
            !isShape[node.output()])
            ++result.conversions;
    }
    Deployed profiled(exported, exported.outputs(), {.library = library, .profile = scratch.path()});
    for (int run = 0; run < kProfiledRuns; ++run) profiled.run(feed);
    result.timeByOperator = timeByOperator(profiled.session().endProfile());
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Verification::summary() const {
    const auto ratioText = [](double part, double whole) {
        return text(", ", fixedText(part / whole, 2), "× the source's ");
    };
    return {{"samples", evaluation.setText()},
            {"ONNX Runtime " + runtime, scoreSentence(deployed)},
            {"preview", joinText(scoreFigures(preview))},
            {"size", byteText(bytes) + ratioText(static_cast<double>(bytes), static_cast<double>(sourceBytes)) +
                         byteText(sourceBytes)},
            {"latency", text(fixedText(milliseconds, 2), " ms", ratioText(milliseconds, sourceMilliseconds),
                             fixedText(sourceMilliseconds, 2), " ms")},
            {"kernels", text(integerKernels(), " integer, ", std::ssize(kernels) - integerKernels(), " float, and ",
                             countText(conversions, "conversion"))}};
}

std::vector<std::string> Verification::remarks() const {
    constexpr double kNear = 1;
    constexpr double kExact = 70;
    std::vector<std::string> sentences;
    const double got = std::min(deployed.decibels(deployed.isOfTokens), kExact);
    const double promised = std::min(preview.decibels(deployed.isOfTokens), kExact);
    if (got < promised - kNear)
        sentences.emplace_back(
            "ONNX Runtime is less accurate than the preview, so one of its fused kernels differs from the graph. On an "
            "x86 CPU without VNNI, full 8-bit weights and products of symmetric activations saturate. A Softmax "
            "between a "
            "DQ and a Q, a Gemm whose alpha is not folded into its weights, and a wrong bias scale also fuse wrongly. "
            "With AMX, version 1.24 gets the last columns of an INT8 MatMul wrong unless their number is a multiple of "
            "16.");
    if (got > promised + kNear)
        sentences.emplace_back(hasFloat16
                                   ? "ONNX Runtime is more accurate than the preview. Its CPU provider computes FP16 "
                                     "nodes in FP32, which hides "
                                     "their rounding and overflow; real FP16 hardware will give the preview's figure."
                                   : "ONNX Runtime is more accurate than the preview, so its optimiser has dropped or "
                                     "merged some of the graph's "
                                     "roundings. Other runtimes may give the preview's figure.");
    if (milliseconds <= sourceMilliseconds || timeByOperator.empty()) return sentences;
    double converting = 0;
    for (const auto& [op, share] : timeByOperator)
        converting += op.ends_with("uantizeLinear") || op == "Cast" || op == "Transpose" ? share : 0;
    sentences.push_back(text(
        "The export is no faster than the source here. Converting types and layouts takes ",
        fixedText(100 * converting, 0), "% of its time, and ", std::ssize(kernels) - integerKernels(), " of ",
        countText(std::ssize(kernels), "node"), " stayed in float.",
        integerKernels() > 0 ? " Integer kernels gain least on small and depthwise layers, and on CPUs without VNNI."
                             : ""));
    return sentences;
}

Verification verify(const ModelPtr& source, const Path& exported, const Judging& judging, const Engine& engine,
                    const std::string& library, const Progress& progress) {
    const Samples& samples = judging.samples;
    constexpr size_t kLeastTimedRuns = 9;
    const ModelPtr model = loadModel(exported);
    const std::vector<TensorId> outputs = outputsLike(*source, *model);
    const Scorer scorer(*source, judging.outputs);
    Verification result{
        .runtime = ort::version(library), .bytes = bytesOnDisk(*model), .sourceBytes = bytesOnDisk(*source)};
    result.hasFloat16 = std::ranges::any_of(model->nodes, [&](const Node& node) {
        return !onlyConverts(*model, node) && model->typeOf(node.output()) == DType::Float16;
    });
    Feed feed;
    Samples current = samples;
    current.read = [&](size_t) { return feed; };
    const auto refit = samplesFor(model, *source, current).read;
    feed = samples.read(0);
    progress.report("Loading in ONNX Runtime", 0, 0);
    inspectKernels(*model, refit(0), library, result);

    Evaluator evaluator(*source, judging);
    const auto scoreWith = [&](std::string_view stage, size_t runs, Score& score, const auto& runSource,
                               const auto& runExport) {
        for (size_t index = 0; index < runs; ++index) {
            progress.report(stage, index, runs);
            feed = samples.read(index % samples.count);
            const std::vector<Tensor> expected = runSource(feed);
            const std::vector<Tensor> got = runExport(refit(0));
            if (index >= samples.count) continue;
            scorer.add(score, index, feed, expected, got, samples.labelsAt(index));
            if (&score == &result.deployed) evaluator.add(index, feed, expected, got);
        }
        scorer.checkReference(score, progress);
    };
    {
        // The two take turns, so that a change in the machine's speed touches both.
        Deployed before(*source, source->outputs(), {library});
        Deployed after(*model, outputs, {library});
        scoreWith(
            "Running in ONNX Runtime", std::max(samples.count, kLeastTimedRuns), result.deployed,
            [&](const Feed& each) { return before.run(each); }, [&](const Feed& each) { return after.run(each); });
        result.sourceMilliseconds = before.medianMilliseconds();
        result.milliseconds = after.medianMilliseconds();
    }
    result.evaluation = evaluator.result(progress);
    Session before(*source, engine);
    Session after(*model, engine, {.outputs = outputs});
    scoreWith(
        "Previewing", samples.count, result.preview, [&](const Feed& each) { return before.run(each, {}, progress); },
        [&](const Feed& each) { return after.run(each, {}, progress); });
    return result;
}

}  // namespace ql

#include "core/analysis/verify.h"

#include <cmath>

#include "core/analysis/pair_evaluation.h"
#include "core/analysis/what_if.h"
#include "core/engine/ort.h"
#include "core/engine/runner.h"
#include "core/model/dimensions.h"
#include "core/model/labels.h"
#include "core/model/model_folder.h"
#include "core/model/onnx_file.h"
#include "core/model/operators.h"
#include "core/model/topology.h"
#include "core/samples/decoder_steps.h"
#include "core/samples/stream.h"

namespace ql {
namespace {

/// Returns the export's outputs in the order of the source model's. They are matched by name, or else by position.
std::vector<TensorId> outputsLike(const Model& source, const Model& exported) {
    const std::vector<std::string> names = namesOf(exported, exported.outputs());
    std::vector<TensorId> outputs;
    for (const std::string& name : namesOf(source, source.outputs())) {
        const auto found = std::ranges::find(names, name);
        require(found != names.end() || names.size() == source.outputs().size(), "{}: it has no output '{}'",
                exported.path, name);
        outputs.push_back(exported.outputs()[found != names.end() ? found - names.begin() : outputs.size()]);
    }
    return outputs;
}

uint64_t bytesOnDisk(const Model& model) {
    uint64_t bytes = model.fileBytes;
    for (const Path& file : model.dataFiles) bytes += concerning(file, [&] { return fileSize(file); });
    return bytes;
}

std::vector<std::pair<std::string, double>> timeByOperator(const std::vector<KernelTime>& kernels) {
    std::map<std::string, double> times;
    double total = 0;
    for (const KernelTime& kernel : kernels) {
        times[kernel.op] += kernel.milliseconds;
        total += kernel.milliseconds;
    }
    std::vector<std::pair<std::string, double>> shares(times.begin(), times.end());
    for (auto& [op, time] : shares) time /= std::max(total, 1e-9);
    std::ranges::stable_sort(shares, std::greater(), &std::pair<std::string, double>::second);
    return shares;
}

/// Calls `load`, and rethrows its error as ErrorKind::Unmet. If the runtime refuses the export, that is a result of the
/// verification, and not a fault in the user's input.
void loadExport(const std::function<void()>& load) {
    try {
        load();
    } catch (const Error& error) {
        fail(ErrorKind::Unmet, "{}", error.what());
    }
}

void inspectInOnnxRuntime(const Model& exported, const std::string& library, const Progress& progress,
                          Verification& result) {
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "optimised.onnx");
    loadExport([&] {
        concerning(exported.path,
                   [&] { return ort::Session(exported.path, {library, scratch.path(), isLargeToOptimise(exported)}); });
    });
    progress.stopIfCancelled();
    const ModelPtr optimised = loadModel(scratch.path());
    result.kernels = kernelsUsed(exported, *optimised);
    const IdVector<TensorId, bool> isShape = shapeTensors(*optimised);
    for (const NodeId id : liveNodes(*optimised)) {
        const Node& node = (*optimised)[id];
        if (node.isAny({"QuantizeLinear", "DequantizeLinear", "DynamicQuantizeLinear", "Cast"}) &&
            !isShape[node.output()])
            ++result.conversions;
    }
}

void inspectOpenVinoProfile(const Profile& profile, Verification& result) {
    result.kernels = kernelsUsedByOpenVino(profile.model, profile.kernels);
    for (const KernelTime& kernel : profile.kernels) {
        const bool isOfIndices = kernel.implementation.ends_with("_i64") || kernel.implementation.ends_with("_i32");
        const bool endsInQ =
            kernel.op == "Subgraph" && kernel.node.valid() && profile.model[kernel.node].is("QuantizeLinear");
        if (kernel.op == "FakeQuantize" || endsInQ || (kernel.op == "Convert" && !isOfIndices)) ++result.conversions;
        if (kernel.implementation.ends_with("_f16") && !kernel.converts()) result.widensFloat16 = false;
    }
}

void timeLayers(const Model& source, const Feed& sourceFeed, const Model& exported, const Feed& feed,
                const RuntimeChoice& runtime, const Engine& engine, const Progress& progress, Verification& result) {
    const auto profileOf = [&](const Model& model, const Feed& inputs) {
        return concerning(model.path, [&] { return Profile::of(model, inputs, runtime, progress); });
    };
    progress.report("Timing the layers", 0, 0);
    const LayerTimes before = profileOf(source, sourceFeed).ownTimes(source);
    progress.stopIfCancelled();
    const Profile profile = profileOf(exported, feed);
    progress.stopIfCancelled();
    result.timeByOperator = timeByOperator(profile.kernels);
    result.times = profile.timesFor(source, engine);
    result.layers = timeRows(source, before, result.times);
    if (runtime.kind == Runtime::OpenVino) inspectOpenVinoProfile(profile, result);
}

/// If the export has fixed input shapes that differ from the source model's, keeps only the feeds that have those
/// shapes, and warns. If no feed has them, the samples are left as they are.
Judging withFeedsThatFit(Judging judging, const Model& source, const Model& exported, const Progress& progress) {
    const std::vector<TensorId> inputs = exported.inputs();
    const auto isAlike = [&](TensorId before, TensorId after) {
        return source[before].type.sizes() == exported[after].type.sizes();
    };
    if (namesOf(source, source.inputs()) != namesOf(exported, inputs) ||
        std::ranges::equal(source.inputs(), inputs, isAlike))
        return judging;
    std::vector<size_t> fitting = firstFeeds(judging.samples.count);
    std::erase_if(fitting, [&](size_t index) { return !fitsInputs(exported, judging.samples.read(index)); });
    if (fitting.empty() || fitting.size() == judging.samples.count) return judging;
    progress.warn(
        formatted("the export's shapes are fixed, and only {} of the {} feeds have them; the others are left out",
                  fitting.size(), judging.samples.count));
    judging.samples = judging.samples.only(fitting);
    return judging;
}

/// Starts a verification with what can be told without running the models.
Verification describeFiles(const Model& source, const Model& exported, const RuntimeChoice& runtime,
                           const Progress& progress) {
    Verification result{.runtime = runtime.kind,
                        .version = runtime.version(),
                        .bytes = bytesOnDisk(exported),
                        .sourceBytes = bytesOnDisk(source)};
    result.widensFloat16 = std::ranges::any_of(exported.nodes, [&](const Node& node) {
        return !onlyConverts(exported, node) && exported.typeOf(node.output()) == DType::Float16;
    });
    progress.report(formatted("Loading in {}", titleOf(runtime.kind)), 0, 0);
    if (runtime.kind == Runtime::OnnxRuntime) inspectInOnnxRuntime(exported, runtime.library, progress, result);
    return result;
}

/// Adds one part's sizes, kernels and layers to those of the whole. Its nodes' names get the part's in front.
void addPart(Verification& whole, Part part, Verification own) {
    const auto prefix = [&](std::string& node) {
        if (!node.empty()) node = formatted("{}: {}", nameIn(kPartNames, part), node);
    };
    for (KernelUsed& kernel : own.kernels) prefix(whole.kernels.emplace_back(std::move(kernel)).node);
    for (TimeRow& row : own.layers) prefix(whole.layers.emplace_back(std::move(row)).node);
    std::ranges::stable_sort(whole.layers, std::greater(), &TimeRow::milliseconds);
    whole.bytes += own.bytes;
    whole.sourceBytes += own.sourceBytes;
    whole.conversions += own.conversions;
    whole.widensFloat16 = whole.widensFloat16 || own.widensFloat16;
}

RunModel runnerIn(const RuntimeChoice& runtime, const Model& model, const std::vector<TensorId>& outputs) {
    return std::bind_front(&RuntimeSession::run, std::make_shared<RuntimeSession>(model, model.path, outputs, runtime));
}

std::string whyLessAccurate(Runtime runtime) {
    if (runtime == Runtime::OpenVino)
        return "On an x86 CPU without VNNI, full 8-bit weights saturate. Versions 2026.4 and 2026.5 can get two INT8 "
               "MatMul nodes in a row wrong when they fuse them into a Subgraph; target openvino avoids that.";
    return "On an x86 CPU without VNNI, full 8-bit weights and products of symmetric activations saturate. A Softmax "
           "between a DQ and a Q, a Gemm whose alpha is not folded into its weights, and a wrong bias scale also fuse "
           "wrongly.";
}

}  // namespace

std::vector<std::pair<std::string, std::string>> Verification::summary() const {
    const auto ratioText = [](double part, double whole) { return formatted(", {:.2f}× the source's ", part / whole); };
    return {{"samples", evaluation.setText()},
            {genaiVersion.empty() ? formatted("{} {}", titleOf(runtime), version)
                                  : formatted("{} {}", kGenaiName, genaiVersion),
             scoreSentence(deployed)},
            {"preview", joinText(scoreFigures(preview))},
            {"size", byteText(bytes) + ratioText(static_cast<double>(bytes), static_cast<double>(sourceBytes)) +
                         byteText(sourceBytes)},
            {"latency", formatted("{:.2f} ms{}{:.2f} ms", milliseconds, ratioText(milliseconds, sourceMilliseconds),
                                  sourceMilliseconds)},
            {"kernels", formatted("{} integer, {} float, {}and {}", integerKernels(), floatKernels(),
                                  unknownKernels() > 0 ? formatted("{} not known, ", unknownKernels()) : "",
                                  countText(conversions, "conversion"))}};
}

std::vector<std::string> Verification::remarks() const {
    constexpr double kNear = 1;    // in dB; a smaller difference from the preview gets no remark
    constexpr double kExact = 70;  // in dB; all higher qualities count as equal
    std::vector<std::string> sentences;
    const double got = std::min(deployed.decibels(deployed.isOfTokens), kExact);
    const double previewed = std::min(preview.decibels(deployed.isOfTokens), kExact);
    if (got < previewed - kNear)
        sentences.push_back(
            formatted("{} is less accurate than the preview, so one of its fused kernels differs from the graph. {}",
                      titleOf(runtime), whyLessAccurate(runtime)));
    if (got > previewed + kNear && widensFloat16)
        sentences.push_back(
            formatted("{} is more accurate than the preview. Its CPU {} computes FP16 nodes in FP32, which hides "
                      "their rounding and overflow; real FP16 hardware will give the preview's figure.",
                      titleOf(runtime), runtime == Runtime::OpenVino ? "plugin" : "provider"));
    if (got > previewed + kNear && !widensFloat16)
        sentences.push_back(
            formatted("{} is more accurate than the preview, so its optimiser has dropped or merged some of the "
                      "graph's roundings. Other runtimes may give the preview's figure.",
                      titleOf(runtime)));
    if (milliseconds <= sourceMilliseconds || timeByOperator.empty()) return sentences;
    double converting = 0;
    for (const auto& [op, share] : timeByOperator) converting += KernelTime{op}.converts() ? share : 0;
    sentences.push_back(formatted(
        "The export is no faster than the source here. Converting types and layouts takes {:.0f}% of its time, and {} "
        "of {} stayed in float.{}",
        100 * converting, floatKernels(), countText(std::ssize(kernels), "node"),
        integerKernels() > 0 ? " Integer kernels gain least on small and depthwise layers, and on CPUs without VNNI."
                             : ""));
    return sentences;
}

Verification verify(const ModelPtr& source, const Path& exported, const Judging& given, const Engine& engine,
                    const RuntimeChoice& runtime, const Progress& progress) {
    constexpr size_t kLeastTimedRuns = 9;
    const ModelPtr model = loadModel(exported);
    const Judging judging = withFeedsThatFit(given, *source, *model, progress);
    const Samples& samples = judging.samples;
    const std::vector<TensorId> outputs = outputsLike(*source, *model);
    const Scorer scorer(*source, judging.outputs);
    Verification result = describeFiles(*source, *model, runtime, progress);
    const auto adapted = [&](const Feed& feed) { return feedFor(*model, *source, feed); };

    Evaluator evaluator(*source, judging);
    UserScorer userScorer(judging.metric, source, samples, judging.isTestSet);
    UserScorer::Answers answers;
    const auto scoreWith = [&](std::string_view stage, size_t runs, Score& score, const auto& runSource,
                               const auto& runExport) {
        const RunModel runAdapted = [&](const Feed& each) { return runExport(adapted(each)); };
        std::optional<StreamRun> ownStates;
        if (samples.stream) ownStates.emplace(samples.stream, runAdapted);
        for (size_t index = 0; index < runs; ++index) {
            progress.report(stage, index, runs);
            const Feed feed = samples.read(index % samples.count);
            const std::vector<Tensor> expected = runSource(feed);
            const std::vector<Tensor> got = ownStates ? ownStates->answersAt(index % samples.count) : runAdapted(feed);
            if (index >= samples.count) continue;  // the extra runs are only for timing
            scorer.add(score, index, feed, expected, got, samples.labelsAt(index));
            if (&score != &result.deployed) continue;
            evaluator.add(index, feed, expected, got);
            if (judging.metric) userScorer.add(answers, index, feed, expected, got, progress);
        }
        scorer.checkReference(score, progress);
    };
    {
        // The two models run alternately, so that a change in the machine's speed affects both alike.
        std::optional<RuntimeSession> after;
        progress.stopIfCancelled();
        RuntimeSession before(*source, source->path, source->outputs(), runtime);
        progress.stopIfCancelled();
        loadExport([&] { after.emplace(*model, model->path, outputs, runtime); });
        result.genaiVersion = before.genaiVersion();
        scoreWith(
            formatted("Running in {}", titleOf(runtime.kind)), std::max(samples.count, kLeastTimedRuns),
            result.deployed, [&](const Feed& each) { return before.run(each); },
            [&](const Feed& each) { return after->run(each); });
        result.sourceMilliseconds = before.medianMilliseconds();
        result.milliseconds = after->medianMilliseconds();
    }
    const Feed first = samples.read(0);
    timeLayers(*source, first, *model, adapted(first), runtime, engine, progress, result);
    if (judging.metric) userScorer.finish(answers, true, result.deployed, progress);
    result.evaluation = evaluator.result(result.deployed, progress);
    Session before(*source, engine);
    Session after(*model, engine, {.outputs = outputs});
    scoreWith(
        "Previewing", samples.count, result.preview, [&](const Feed& each) { return before.run(each, {}, progress); },
        [&](const Feed& each) { return after.run(each, {}, progress); });
    return result;
}

Verification verifyPair(const Seq2Seq& loop, const Path& exported, const Judging& judging, const Engine& engine,
                        const RuntimeChoice& runtime, const Progress& progress) {
    const std::optional<ModelFolder> folder = ModelFolder::at(exported);
    require(folder && !folder->encoder.empty(),
            "{}: the source is an encoder and a decoder, so the export must be a folder with both", exported);
    const ModelPair& sources = loop.models();
    const ModelPair exports{loadModel(folder->root / folder->encoder), loadModel(folder->root / folder->model)};
    Verification result{.runtime = runtime.kind, .version = runtime.version(), .isOfPair = true};
    const Samples steps = decoderSteps(loop, judging.samples.first(1), engine);
    std::vector<KernelTime> kernels;
    PairRunner sourceInRuntime, exportInRuntime, sourceInEngine, exportInEngine;
    for (const Part part : {Part::Encoder, Part::Decoder}) {
        const Model& source = *sources[part];
        const Model& model = *exports[part];
        require(namesOf(source, source.inputs()) == namesOf(model, model.inputs()) &&
                    namesOf(source, source.outputs()) == namesOf(model, model.outputs()),
                "{}: its inputs and outputs are not those of {}", model.path, source.path);
        Verification own = describeFiles(source, model, runtime, progress);
        const Feed feed = part == Part::Encoder ? judging.samples.read(0) : steps.read(steps.count - 1);
        timeLayers(source, feed, model, feed, runtime, engine, progress, own);
        for (const auto& [op, share] : own.timeByOperator)
            kernels.push_back({.op = op, .milliseconds = share * own.times.total()});
        addPart(result, part, std::move(own));
        RunModel PairRunner::* const slot = part == Part::Encoder ? &PairRunner::encoder : &PairRunner::decoder;
        sourceInRuntime.*slot = runnerIn(runtime, source, source.outputs());
        loadExport([&] { exportInRuntime.*slot = runnerIn(runtime, model, model.outputs()); });
        sourceInEngine.*slot = runnerFor(source, engine, progress);
        exportInEngine.*slot = runnerFor(model, engine, progress);
    }
    result.timeByOperator = timeByOperator(kernels);
    PairEvaluation deployed =
        evaluatePair(loop, std::exchange(sourceInRuntime, {}), std::exchange(exportInRuntime, {}), judging, progress);
    result.deployed = std::move(deployed.score);
    result.evaluation = std::move(deployed.evaluation);
    result.milliseconds = deployed.milliseconds;
    result.sourceMilliseconds = deployed.referenceMilliseconds;
    result.preview = evaluatePair(loop, sourceInEngine, exportInEngine, {judging.samples}, progress).score;
    return result;
}

}  // namespace ql

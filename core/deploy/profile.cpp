#include "core/deploy/profile.h"

#include <nlohmann/json.hpp>
#include <numeric>
#include <unordered_map>

#include "core/deploy/tagged_model.h"
#include "core/engine/ort.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/model/summary.h"
#include "core/model/topology.h"
#include "kernels/timing.h"

namespace ql {
namespace {

/// Returns the node whose tag occurs in a kernel's name. A layout conversion is named after both its producer and its
/// consumer. It is attributed to the consumer, unless only the producer is a Conv or MatMul.
NodeId nodeNamedIn(const Model& model, std::string_view name) {
    NodeId chosen;
    for (const NodeId id : tagsIn(model, name))
        if (!chosen.valid() || multiplies(model[id].op) || !multiplies(model[chosen].op)) chosen = id;
    return chosen;
}

/// A Conv or MatMul kernel that was fused with the nodes after it may be named after the last of them. This reassigns
/// each such kernel to the nearest Conv or MatMul upstream that has no kernel yet.
void reassignFusedKernels(const Model& model, std::vector<KernelTime>& kernels) {
    constexpr size_t kMostVisited = 32;
    const IdVector<TensorId, bool> isShape = shapeTensors(model);
    std::set<NodeId> computed;
    for (const KernelTime& kernel : kernels)
        if (multiplies(kernel.op)) computed.insert(kernel.node);
    for (KernelTime& kernel : kernels) {
        if (!kernel.node.valid() || !multiplies(kernel.op) || multiplies(model[kernel.node].op)) continue;
        std::vector<NodeId> upstream{kernel.node};
        for (size_t i = 0; i < std::min(upstream.size(), kMostVisited); ++i) {
            const Node& node = model[upstream[i]];
            if (!multiplies(node.op)) {
                for (const TensorId input : node.inputs)
                    if (input.valid() && !isShape[input] && model[input].producer.valid())
                        upstream.push_back(model[input].producer);
            } else if (computed.insert(upstream[i]).second) {
                kernel.node = upstream[i];
                break;
            }
        }
    }
}

/// Returns the node of `model` to which `kernel`, a node of `optimised`, is attributed. If the kernel's own name has no
/// tag, this is the node whose result it produces, or else the node for which it converts or reshapes an input.
NodeId nodeServedBy(const Model& model, const Model& optimised, const Uses& uses, NodeId kernel) {
    constexpr int kLongestChain = 4;
    for (int step = 0; step < kLongestChain; ++step) {
        const TensorId output = optimised[kernel].output();
        if (const NodeId named = nodeNamedIn(model, optimised[kernel].name); named.valid() || !output.valid())
            return named;
        const bool prepares = KernelTime{optimised[kernel].op}.converts() || optimised[kernel].is("Reshape");
        if (const NodeId producer = nodeNamedIn(model, optimised[output].name);
            producer.valid() || !prepares || uses.readers[output].empty())
            return producer;
        kernel = uses.readers[output].front();
    }
    return {};
}

/// Estimates a kernel's typical time, in microseconds, from OpenVINO's running mean after each run. Two consecutive
/// means give one run's time, but the means are rounded, so that time can be off by as many microseconds as there were
/// runs. These errors cancel in a mean and not in a median. So this drops the slow outliers, and returns the mean of
/// the rest.
double typicalMicroseconds(const std::vector<double>& means) {
    constexpr double kBelowResolution = 0.5;
    std::vector<double> times;
    for (size_t run = 1; run < means.size(); ++run)
        times.push_back(static_cast<double>(run + 1) * means[run] - static_cast<double>(run) * means[run - 1]);
    const double most = 1.5 * std::max(medianOf(times), 0.0) + 2 * static_cast<double>(means.size());
    std::erase_if(times, [&](double time) { return time > most; });
    return std::max(std::accumulate(times.begin(), times.end(), 0.0) / static_cast<double>(times.size()),
                    kBelowResolution);
}

/// Calls `run` often enough for a stable median, but stops early if more runs would keep the user waiting.
void repeat(const Progress& progress, const std::function<void()>& run) {
    constexpr int kLeastRuns = 4;
    constexpr int kMostRuns = 12;
    constexpr double kEnoughSeconds = 2;
    const Stopwatch watch;
    for (int runs = 0; runs < kLeastRuns || (runs < kMostRuns && watch.seconds() < kEnoughSeconds); ++runs) {
        progress.stopIfCancelled();
        run();
    }
}

}  // namespace

bool KernelTime::converts() const {
    return op.ends_with("uantizeLinear") || op.starts_with("Reorder") || op == "Cast" || op == "Transpose" ||
           op == "FakeQuantize" || op == "Convert";
}

bool multiplies(std::string_view op) {
    const auto holds = [&](const char* part) { return op.find(part) != std::string_view::npos; };
    return !op.starts_with("Convert") &&
           std::ranges::any_of(std::array{"Conv", "Deconv", "MatMul", "Gemm", "FullyConnected", "Attention"}, holds);
}

bool isLargeToOptimise(const Model& model) {
    constexpr uint64_t kLargestWhole = 500'000'000;  // bytes; constant folding may make the weights four times larger
    return weightBytes(model) > kLargestWhole;
}

std::vector<KernelTime> kernelsInProfile(const Model& model, std::string_view json, const Model& optimised) {
    constexpr std::string_view kSuffix = "_kernel_time";
    std::map<std::pair<std::string, std::string>, std::vector<double>> times;  // by name and operator, for each run
    size_t runs = 0;
    for (const auto& event : nlohmann::json::parse(json, nullptr, false)) {
        if (!event.is_object()) continue;
        std::string name = event.value("name", "");
        const std::string op = event.value("/args/op_name"_json_pointer, "");
        runs += name == "model_run" ? 1 : 0;  // this event comes after those of the run's nodes
        if (runs == 0 || !name.ends_with(kSuffix) || op == "If" || op == "Loop" || op == "Scan") continue;
        name.resize(name.size() - kSuffix.size());
        std::vector<double>& each = times[{name, op}];
        each.resize(runs);
        each.back() += event.value("dur", 0.0) / 1e3;
    }
    if (runs < 2) fail(ErrorKind::Io, "ONNX Runtime's profile cannot be read; is the temporary folder full?");
    const Uses uses(optimised);
    std::unordered_map<std::string_view, NodeId> named;
    for (const NodeId id : optimised.nodes.ids()) named.emplace(optimised[id].name, id);
    std::vector<KernelTime> kernels;
    for (auto& [key, each] : times) {
        const auto& [name, op] = key;
        each.resize(runs - 1);
        const auto found = named.find(name);
        kernels.push_back(
            {op, "", medianOf(each),
             found != named.end() ? nodeServedBy(model, optimised, uses, found->second) : nodeNamedIn(model, name)});
    }
    reassignFusedKernels(model, kernels);
    return kernels;
}

std::vector<KernelTime> kernelsInCounters(const Model& model, const std::vector<std::vector<openvino::Counter>>& runs) {
    const std::vector<openvino::Counter>& last = runs.back();
    for (const auto& counters : runs)
        if (counters.size() != last.size()) unsupported("OpenVINO's profile changes from run to run");
    std::vector<KernelTime> kernels;
    for (size_t i = 0; i < last.size(); ++i) {
        std::vector<double> means(runs.size());
        std::ranges::transform(runs, means.begin(), [&](const auto& counters) { return counters[i].microseconds; });
        if (std::ranges::max(means) == 0) continue;
        NodeId node = nodeNamedIn(model, last[i].name);
        for (size_t fused = i + 1; !node.valid() && fused < last.size() && last[fused].implementation == "undef";
             ++fused)
            node = nodeNamedIn(model, last[fused].name);
        kernels.push_back({last[i].op, last[i].implementation, typicalMicroseconds(means) / 1e3, node});
    }
    reassignFusedKernels(model, kernels);
    return kernels;
}

std::vector<KernelTime> profileKernels(const Model& model, const std::vector<Tensor>& feed,
                                       const RuntimeChoice& runtime, const Progress& progress) {
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "profiled.onnx");
    const Model copy = taggedModel(model, runtime.kind);
    concerning(scratch.path(), [&] { writeModel(copy, scratch.path()); });
    progress.stopIfCancelled();
    const std::vector<std::string> inputs = namesOf(copy, copy.inputs());
    if (runtime.kind == Runtime::OpenVino) {
        const openvino::Session session(scratch.path(), runtime.library, true);
        std::vector<std::vector<openvino::Counter>> runs;
        repeat(progress, [&] {
            session.run(inputs, feed, {});
            runs.push_back(session.counters());
        });
        return kernelsInCounters(model, runs);
    }
    const Path optimised = scratch.path().replace_filename("optimised.onnx");
    std::string profile;
    {
        const ort::Session session(scratch.path(), {runtime.library, optimised, isLargeToOptimise(model), optimised});
        repeat(progress, [&] { session.run(inputs, feed, namesOf(copy, copy.outputs())); });
        profile = readFile(session.endProfile());
    }
    progress.stopIfCancelled();
    return kernelsInProfile(model, profile, *loadModel(optimised));
}

}  // namespace ql

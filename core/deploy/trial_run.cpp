#include "core/deploy/trial_run.h"

#include <nlohmann/json.hpp>

#include "core/engine/openvino.h"
#include "core/engine/ort.h"
#include "core/model/labels.h"
#include "core/samples/npz.h"
#include "kernels/parallel.h"
#include "kernels/timing.h"

namespace ql {
namespace {

// Requests and answers are MessagePack, in which names and paths need not be UTF-8. The tensors pass through one .npz
// file, where each is named by its index.
using Json = nlohmann::json;

std::string bytesOf(const Json& message) {
    std::string bytes;
    Json::to_msgpack(message, bytes);
    return bytes;
}

/// Writes the numeric tensors to an .npz file, and skips the others. If none is numeric, no file is left at `path`.
void save(const Path& path, const std::vector<Tensor>& tensors) {
    std::vector<std::pair<std::string, Tensor>> arrays;
    for (size_t i = 0; i < tensors.size(); ++i)
        if (tensors[i].valid() && isNumeric(tensors[i].type())) arrays.emplace_back(std::to_string(i), tensors[i]);
    std::filesystem::remove(path);
    if (!arrays.empty()) writeNpz(path, arrays);
}

/// Reads the tensors that save() wrote, and converts them back to `types`, since NumPy has no BF16.
std::vector<Tensor> restore(const Path& path, const std::vector<DType>& types) {
    std::vector<Tensor> tensors(types.size());
    for (const Array& array : std::filesystem::exists(path) ? openArrays(path) : std::vector<Array>())
        if (const size_t place = std::stoul(array.name); isNumeric(types.at(place)))
            tensors[place] = array.whole().to(types[place]);
    return tensors;
}

std::vector<DType> typesOf(const Model& model, const std::vector<TensorId>& tensors) {
    std::vector<DType> types(tensors.size());
    std::ranges::transform(tensors, types.begin(), [&](TensorId id) { return model.typeOf(id); });
    return types;
}

/// Returns the median time of runs that take a third of a second together, but at least three.
double millisecondsOf(const std::function<void()>& run) {
    constexpr double kSeconds = 0.3;
    std::vector<double> times;
    for (const Stopwatch whole; times.size() < 3 || whole.seconds() < kSeconds;) {
        const Stopwatch watch;
        run();
        times.push_back(watch.milliseconds());
    }
    return medianOf(times);
}

/// Returns the time of a run in milliseconds, or 0 if that was not asked for.
double loadAndRun(const Json& request) {
    const Path file = request["file"].get<std::string>();
    const Path arrays = request["arrays"].get<std::string>();
    const auto run = [&](const auto& session, const auto& outputs) {
        if (arrays.empty()) return 0.0;
        const std::vector<std::string> inputs = request["inputs"];
        const std::vector<Tensor> feed = restore(arrays, request["input_types"]);
        save(arrays, session.run(inputs, feed, outputs));
        return request["is_timed"] ? millisecondsOf([&] { session.run(inputs, feed, outputs); }) : 0;
    };
    if (request["runtime"] == Runtime::OnnxRuntime)
        return run(ort::Session(file, {}), request["outputs"].get<std::vector<std::string>>());
    std::vector<openvino::Output> outputs;
    outputs.reserve(request["outputs"].size());
    for (size_t i = 0; i < request["outputs"].size(); ++i)
        outputs.push_back({request["outputs"][i], request["output_types"][i]});
    return run(openvino::Session(file, ""), outputs);
}

std::string answerTo(std::string_view bytes, const Note& /*note*/) {
    const Json request = Json::from_msgpack(bytes);
    Json answer{{"version", ""}, {"refusal", ""}, {"milliseconds", 0}};
    try {
        setThreadCount(request["threads"]);
        answer["version"] = RuntimeChoice{request["runtime"]}.version();
        answer["milliseconds"] = loadAndRun(request);
    } catch (const std::exception& refusal) {
        answer["refusal"] = messageOf(refusal);
    }
    return bytesOf(answer);
}

}  // namespace

const IsolatedTask kTryInRuntime{"try in a runtime", answerTo};

TrialRun tryInRuntime(Runtime runtime, const Model& model, const Path& file, uint64_t bytes,
                      const std::vector<Tensor>* feed, const Progress& progress, bool isTimed) {
    constexpr uint64_t kBytesASecond = 200'000;  // loading speed for a graph of small nodes; weights load far faster
    constexpr int kSecondsToRun = 600;           // processor time, summed over all threads
    const StagedOutput scratch(std::filesystem::temp_directory_path() / "trial.npz");
    const Path arrays = feed != nullptr ? std::filesystem::absolute(scratch.path()) : Path();
    if (feed != nullptr) save(arrays, *feed);
    const Json request{{"runtime", runtime},
                       {"threads", threadCount()},
                       {"is_timed", isTimed},
                       {"file", std::filesystem::absolute(file).string()},
                       {"arrays", arrays.string()},
                       {"inputs", namesOf(model, model.inputs())},
                       {"input_types", typesOf(model, model.inputs())},
                       {"outputs", namesOf(model, model.outputs())},
                       {"output_types", typesOf(model, model.outputs())}};
    const Isolated outcome =
        isolate(kTryInRuntime, bytesOf(request), kSecondsToRun + static_cast<int>(bytes / kBytesASecond), progress);
    if (!outcome.survived) return {"?", formatted("{} crashes on it, or does not finish", titleOf(runtime))};
    const Json answer = Json::from_msgpack(outcome.words);
    TrialRun trial{answer["version"], answer["refusal"], {}, answer["milliseconds"]};
    if (feed != nullptr && trial.refusal.empty()) trial.outputs = restore(arrays, typesOf(model, model.outputs()));
    return trial;
}

}  // namespace ql

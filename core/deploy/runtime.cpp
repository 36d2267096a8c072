#include "core/deploy/runtime.h"

#include "core/deploy/genai.h"
#include "core/engine/openvino.h"
#include "core/engine/ort.h"
#include "core/model/fixed_noise.h"
#include "core/model/labels.h"
#include "core/model/onnx_file.h"
#include "core/model/zip_map.h"
#include "kernels/timing.h"

namespace ql {
namespace {

RunModel withMapsAsRows(RunModel run, const ort::Session& session, const Model& model,
                        const std::vector<TensorId>& outputs) {
    std::map<size_t, std::vector<std::string>> keys;
    for (size_t i = 0; i < outputs.size(); ++i)
        if (auto found = zipMapKeysOf(model, outputs[i]); !found.empty()) keys[i] = std::move(found);
    return [run = std::move(run), session, keys](const Feed& feed) {
        std::vector<Tensor> results = run(feed);
        for (const auto& [output, columns] : keys) results[output] = session.rowsOfMaps(results[output], columns);
        return results;
    };
}

}  // namespace

Runtime runtimeFor(Target target) {
    return nameOf(target) == nameOf(Runtime::OpenVino) ? Runtime::OpenVino : Runtime::OnnxRuntime;
}

std::string RuntimeChoice::version() const {
    return kind == Runtime::OpenVino ? openvino::version(library) : ort::version(library);
}

MakeObservedRun observedIn(const RuntimeChoice& runtime) {
    return [runtime](Model model, const std::vector<TensorId>& observed) -> ObservedRun {
        const std::vector<TensorId> inputs = model.inputs();
        std::vector<TensorId> computed = observed;
        std::erase_if(computed, [&](TensorId id) { return std::ranges::count(inputs, id) > 0; });
        model[kMainGraph].outputs = computed;
        const StagedOutput scratch(std::filesystem::temp_directory_path() / "observed.onnx");
        writeModel(model, scratch.path());
        const auto session = std::make_shared<RuntimeSession>(model, scratch.path(), computed, runtime);
        return [=](const Feed& feed, const Observer& observe) {
            for (size_t i = 0; i < inputs.size(); ++i)
                if (std::ranges::count(observed, inputs[i]) > 0) observe(inputs[i], feed[i]);
            for (size_t i = 0; const Tensor& value : session->run(feed)) observe(computed[i++], value);
        };
    };
}

RuntimeSession::RuntimeSession(const Model& model, const Path& file, const std::vector<TensorId>& outputs,
                               const RuntimeChoice& runtime)
    : file_(file) {
    const auto bind = [&](const auto& session, const auto& wanted) {
        run_ = [session, wanted, inputs = namesOf(model, model.inputs())](const std::vector<Tensor>& feed) {
            return session.run(inputs, feed, wanted);
        };
    };
    concerning(file_, [&] {
        if (runtime.isThroughGenai) {
            genai_ = std::make_shared<GenaiSession>(model, runtime.python);
            run_ = std::bind_front(&GenaiSession::run, genai_);
            return;
        }
        std::optional<StagedOutput> copy;
        if (Model quiet = model; fixNoise(quiet))
            writeModel(quiet, copy.emplace(std::filesystem::temp_directory_path() / "fixed-noise.onnx").path());
        const Path path = copy ? copy->path() : file;
        if (runtime.kind == Runtime::OpenVino) {
            std::vector<openvino::Output> typed;
            typed.reserve(outputs.size());
            for (const TensorId id : outputs) typed.push_back({model[id].name, model.typeOf(id)});
            bind(openvino::Session(path, runtime.library), typed);
        } else {
            const ort::Session session(path, {runtime.library});
            bind(session, namesOf(model, outputs));
            run_ = withMapsAsRows(run_, session, model, outputs);
        }
    });
}

std::vector<Tensor> RuntimeSession::run(const std::vector<Tensor>& feed) {
    const Stopwatch watch;
    std::vector<Tensor> results = concerning(file_, [&] { return run_(feed); });
    times_.push_back(genai_ ? genai_->milliseconds() : watch.milliseconds());
    return results;
}

std::string RuntimeSession::genaiVersion() const { return genai_ ? genai_->version() : ""; }

double RuntimeSession::medianMilliseconds() const { return medianOf(times_); }

}  // namespace ql

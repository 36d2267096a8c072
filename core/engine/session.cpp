#include "core/engine/session.h"

#include <utility>

#include "core/engine/device_copies.h"
#include "core/engine/first_feed.h"
#include "core/engine/nan_watch.h"
#include "core/engine/placement.h"
#include "core/engine/plan.h"
#include "core/engine/resumption.h"
#include "core/engine/streaming.h"
#include "core/engine/support.h"
#include "core/model/fixed_noise.h"
#include "core/model/keys.h"
#include "core/model/labels.h"
#include "core/model/schema.h"
#include "core/model/topology.h"
#include "kernels/device/device.h"
#include "kernels/timing.h"

namespace ql {
namespace {

void refuseNodes(const std::vector<std::string>& problems) {
    if (!problems.empty())
        unsupported("{} cannot run:\n  {}", countText(std::ssize(problems), "node"), joinText(problems, "\n  "));
}

/// Returns the index of the largest input whose buffer may be overwritten, or SIZE_MAX if there is none.
size_t spareInput(const std::vector<Tensor>& inputs) {
    size_t spare = SIZE_MAX;
    for (size_t i = 0; i < inputs.size(); ++i)
        if (inputs[i].mayBeOverwritten() && (spare == SIZE_MAX || inputs[i].size() > inputs[spare].size())) spare = i;
    return spare;
}

}  // namespace

class Session::Executor final : public Runner {
public:
    Executor(Model model, Engine engine, const SessionOptions& options)
        : model_(std::move(model)),
          engine_(std::move(engine)),
          timesSteps_(options.timesSteps),
          leavesResults_(options.leavesResults) {
        expandFunctions(model_);
        fixNoise(model_);
        request_ = {options.inputs.value_or(model_.inputs()), options.outputs.value_or(model_.outputs()),
                    IdVector<TensorId, bool>(model_.values.size())};
        for (const TensorId id : options.observed) request_.observed[id] = true;
        // Fusion assumes that each node has a valid number of inputs and outputs, so check that before planning.
        std::vector<std::string> problems;
        for (const NodeId id : liveNodes(model_))
            if (const std::string problem = arityProblem(model_[id]); !problem.empty())
                problems.push_back(formatted("{}: {}", describeNode(model_, id), problem));
        refuseNodes(problems);
        request_.streamed = prepareStreaming(model_, engine_);
        request_.isOnCpu = !engine_.device;
        plan_ = makePlan(model_, request_);
        if (engine_.device) firstFeed_ = std::make_unique<FirstFeedCheck>(model_, *engine_.device);
        forEachStep([&](Step& step) {
            if (firstFeed_) step.placement = placementOf(model_, step, firstFeed_->isShape());
            if (step.hidesNan) nanWatch_.enable(plan_, !engine_.device);
            if (step.op != nullptr || step.fused) return;
            step.fallback = std::make_shared<Fallback>(model_, step.subject);
            const std::string problem = step.fallback->problem(engine_.allowFallback);
            if (!problem.empty()) problems.push_back(formatted("{}: {}", describeNode(model_, step.subject), problem));
        });
        refuseNodes(problems);
        frame_.resize(model_.values.size());
    }

    ~Executor() override {
        plan_ = {};
        frame_.clear();
        copies_.dropActivations();
        copies_.dropConstants();
        engine_.store->trim();
    }

    std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer, const Progress& progress,
                            const Resumption* resumption = nullptr) {
        require(inputs.size() == request_.inputs.size(), "the model takes {}, not {}",
                countText(std::ssize(request_.inputs), "input"), inputs.size());
        observer_ = &observer;
        progress_ = &progress;
        resumption_ = resumption;
        nanWatch_.startRun();
        copies_.dropActivations();  // the caller may have changed the previous inputs in place
        std::vector<Tensor> outputs = runGraph(kMainGraph, inputs);
        if (!leavesResults_) outputs = fetchTogether(std::move(outputs));
        if (firstFeed_) std::exchange(firstFeed_, nullptr)->report(progress);
        return outputs;
    }

    std::vector<Tensor> resume(const std::vector<Tensor>& inputs, const CacheOptions& caching,
                               const Progress& progress) {
        if (stepKeys_.empty()) stepKeys_ = keysOfSteps(model_, plan_, request_);
        const Key feed = caching.feed.with(engine_.device ? engine_.device->name() : "cpu");
        const Resumption resumption(plan_.graphs[kMainGraph], stepKeys_, feed, caching);
        return run(inputs, {}, progress, &resumption);
    }

    template <class Work>
    void forEachStep(const Work& work) {
        for (GraphPlan& graph : plan_.graphs)
            for (std::vector<Step>* steps : {&graph.constants, &graph.steps}) std::ranges::for_each(*steps, work);
    }

    const Engine& engine() const { return engine_; }
    const Model& model() const override { return model_; }

    std::vector<Tensor> runGraph(GraphId graph, std::vector<Tensor> inputs) override {
        GraphPlan& plan = plan_.graphs[graph];
        progress_->stopIfCancelled();
        const std::vector<TensorId>& ids = graph == kMainGraph ? request_.inputs : model_[graph].inputs;
        for (size_t i = 0; i < inputs.size(); ++i) frame_[ids[i]] = std::move(inputs[i]);
        for (size_t i = 0; i < plan.constants.size() && !plan.isPrepared; ++i) runStep(plan.constants[i]);
        plan.isPrepared = true;
        for (const TensorId id : plan.observedAtStart) observe(id);
        const Resumption* resumption = graph == kMainGraph ? resumption_ : nullptr;
        for (size_t i = 0; i < plan.steps.size(); ++i) {
            if (resumption != nullptr && resumption->restore(i, frame_)) {
                nanWatch_.distrust(plan.steps[i]);
                continue;
            }
            runStep(plan.steps[i]);
            if (resumption != nullptr) resumption->keep(i, frame_);
        }
        std::vector<Tensor> outputs = read(plan.outputs);
        drop(plan.deadAtEnd);
        return outputs;
    }

    Packer packerFor(std::initializer_list<TensorId> sources) override {
        if (packsForEachStep_ ||
            std::ranges::any_of(sources, [&](TensorId id) { return id.valid() && !plan_.constant[id]; }) ||
            (!engine_.device && staysUnpacked(model_.weightOf(*sources.begin()))))
            return {};
        std::array<TensorId, 3> ids;
        std::ranges::copy(sources, ids.begin());
        return [this, ids](const std::string& layout, const std::function<Tensor()>& pack) {
            return engine_.store->get(keyWith(Key().with(layout), ids), pack);
        };
    }

private:
    const Tensor& valueOf(TensorId id) {
        if (!frame_[id].valid()) {
            require(model_[id].weight != nullptr, "tensor '{}' has no value", model_[id].name);
            frame_[id] = model_[id].weight->value();
        }
        return frame_[id];
    }

    std::vector<Tensor> read(const std::vector<TensorId>& ids) {
        std::vector<Tensor> values;
        values.reserve(ids.size());
        for (const TensorId id : ids) values.push_back(id.valid() ? valueOf(id) : Tensor());
        return values;
    }

    void drop(const std::vector<TensorId>& ids) {
        for (const TensorId id : ids) frame_[id] = {};
    }

    void observe(TensorId id) {
        if (!*observer_) return;
        const Tensor& value = valueOf(id);
        const bool needsHostCopy = value.device() != nullptr && !value.device()->has(DeviceKernel::Elementwise);
        // Observers convert and rescale tensors, so copy the tensor to the CPU if its device has no element-wise
        // kernel.
        (*observer_)(id, needsHostCopy ? value.on(nullptr) : value);
    }

    /// Extends `key` with the content hashes of the constant tensors `ids`.
    Key keyWith(Key key, std::span<const TensorId> ids) {
        for (const TensorId id : ids) {
            if (id.valid() && !keys_.contains(id))
                keys_[id] = model_[id].weight ? model_[id].weight->key() : Key().with(valueOf(id));
            key = key.with(id.valid() ? keys_[id] : Key());
        }
        return key;
    }

    void runStep(Step& step) {
        progress_->stopIfCancelled();
        const double outerInside = std::exchange(secondsInside_, 0);
        const Stopwatch watch;
        try {
            compute(step);
            if (timesSteps_ && step.ranOnDevice) engine_.device->synchronize();
        } catch (const Error& error) {
            throw error.about(describeNode(model_, step.subject));
        } catch (const std::bad_alloc&) {
            fail(ErrorKind::Io, "{}: there is not enough memory", describeNode(model_, step.subject));
        } catch (const std::exception& failure) {
            unsupported("{}: {}", describeNode(model_, step.subject), failure.what());
        }
        const double seconds = watch.seconds();
        step.seconds += seconds - secondsInside_;
        secondsInside_ = outerInside + seconds;
        ++step.runs;
        for (const TensorId id : step.outputs)
            if (id.valid() && request_.observed[id] && !plan_.constant[id]) observe(id);
        drop(step.dead);
        copies_.sweep();
        // Streamed weights are released only now. Otherwise the step might be their sole owner, and overwrite them.
        for (const TensorId id : step.inputs)
            if (id.valid() && request_.streamed[id]) frame_[id] = {};
    }

    void compute(Step& step) {
        Call call{model_[step.subject], *this, step.state, read(step.inputs),
                  std::vector<Tensor>(std::max<size_t>(step.outputs.size(), 1))};
        const std::optional<Key> key = sharedKey(step, call);
        drop(step.lastInputs);
        if (!engine_.device) call.spare = spareInput(call.inputs);
        if (key) {
            call.give(engine_.store->get(*key, [&] {
                computeNode(step, call);
                return call.outputs[0];
            }));
            keys_[step.outputs[0]] = *key;
        } else if (!computePlaced(step, call)) {
            return computeUnfused(step, call);
        }
        for (size_t i = 0; i < step.outputs.size(); ++i)
            if (step.outputs[i].valid()) frame_[step.outputs[i]] = std::move(call.outputs[i]);
    }

    /// Runs the step where its placement says. Returns false if a fused step must run unfused instead. If the device
    /// cannot compute a step, the step runs unfused from then on where that is allowed, and otherwise moves to the CPU
    /// permanently.
    bool computePlaced(Step& step, Call& call) {
        if (step.placement.kind == Placement::OnDevice) {
            const std::vector<Tensor> given = call.inputs;
            try {
                for (size_t i = 0; i < given.size(); ++i)
                    if (step.placement.moves(i)) call.inputs[i] = toDevice(step.inputs[i], given[i], i == 0);
                step.ranOnDevice = true;
                if (step.fused && !step.fused(call)) return false;
                if (!step.fused) runOperator(*step.op, call);
                if (firstFeed_) compareWithCpu(step, call, given);
                return true;
            } catch (const Error& error) {
                if (error.kind() != ErrorKind::Unsupported) throw;
            }
            call.inputs = given;
            step.state = {};
            if (step.mayRunUnfused) {
                step.fused = [](Call&) { return false; };
                return false;
            }
            step.placement = {};
        }
        step.ranOnDevice =
            step.placement.kind == Placement::Untouched && call.node.is("Identity") && call[0].device() != nullptr;
        for (Tensor& input : call.inputs)
            if (step.placement.kind == Placement::OnHost && input.device() != nullptr) input = input.on(nullptr);
        if (!nanWatch_.allows(step, call)) return false;
        if (step.fused && !step.fused(call)) return false;
        if (!step.fused) computeNode(step, call);
        if (firstFeed_ && step.placement.kind == Placement::OnHost) firstFeed_->noteOnCpu(step);
        return true;
    }

    /// Checks the device's result against the CPU's. The time that this takes is excluded from the step's profile.
    void compareWithCpu(const Step& step, const Call& call, const std::vector<Tensor>& given) {
        engine_.device->synchronize();
        const Stopwatch watch;
        std::vector<TensorId> constants = step.inputs;
        std::erase_if(constants, [&](TensorId id) { return !id.valid() || !plan_.constant[id]; });
        firstFeed_->compare(step, call, given, keyWith({}, constants));
        secondsInside_ += watch.seconds();
    }

    /// Returns a step's input on the device. A single value stays where it is, since kernels take it as an argument,
    /// unless it is the first input and not constant.
    Tensor toDevice(TensorId id, const Tensor& value, bool isFirst) {
        if (!id.valid() || (value.size() == 1 && (!isFirst || plan_.constant[id]))) return value;
        if (!plan_.constant[id]) return copies_.ofActivation(id, value);
        return copies_.ofConstant(id, value, [&] { return keyWith({}, std::array{id}); });
    }

    /// Returns the weight store's key for the step's result, if that is a large constant such as a weight cast to
    /// float32. Sessions share such results. Returns nothing for any other step.
    std::optional<Key> sharedKey(const Step& step, const Call& call) {
        constexpr int64_t kWorthSharing = 1024;
        if (step.outputs.size() != 1 || !step.outputs[0].valid() || !plan_.constant[step.outputs[0]] ||
            step.op == nullptr || !call.has(0) || call[0].size() < kWorthSharing)
            return std::nullopt;
        return keyWith(operatorKey(call.node), step.inputs);
    }

    void computeNode(Step& step, Call& call) {
        if (step.op == nullptr) return step.fallback->run(call);
        const bool mayFallBack = engine_.allowFallback && step.captures.empty();
        const std::vector<Tensor> given = mayFallBack ? call.inputs : std::vector<Tensor>();
        try {
            runOperator(*step.op, call);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Unsupported || !mayFallBack || !call.node.subgraphs().empty()) throw;
            if (!step.fallback) step.fallback = std::make_shared<Fallback>(model_, step.subject);
            call.inputs = given;
            concerning(error.what(), [&] { step.fallback->run(call); });
        }
    }

    /// Runs a fused step's nodes one by one.
    void computeUnfused(Step& step, Call& call) {
        for (size_t i = 0; i < step.inputs.size(); ++i)
            if (step.inputs[i].valid()) frame_[step.inputs[i]] = std::move(call.inputs[i]);
        for (size_t i = step.unfused.size(); i < step.nodes.size(); ++i) {
            Step& part = step.unfused.emplace_back(stepFor(model_, step.nodes[i]));
            if (step.placement.kind == Placement::OnDevice) part.placement = placementOf(model_, part, plan_.constant);
        }
        std::vector<TensorId> inner;
        for (Step& part : step.unfused) {
            const TensorId output = part.outputs[0];
            const bool isLast = &part == &step.unfused.back();
            if (!isLast && plan_.constant[output] && frame_[output].valid()) continue;
            if (!isLast && !plan_.constant[output] && !frame_[output].valid()) inner.push_back(output);
            compute(part);
            if (part.subject == step.subject) step.state.kernel = part.state.kernel;
            if (!plan_.constant[output] && !part.ranOnDevice) step.ranOnDevice = false;
        }
        drop(inner);
        drop(step.lastInputs);
    }

    Model model_;
    Engine engine_;
    bool packsForEachStep_ = packsForEachStep(model_, engine_);
    bool timesSteps_, leavesResults_;
    PlanRequest request_;
    ExecutionPlan plan_;
    IdVector<TensorId, Tensor> frame_;
    std::map<TensorId, Key> keys_;  // the content hashes of constants
    DeviceCopies copies_{engine_};
    NanWatch nanWatch_;
    std::unique_ptr<FirstFeedCheck> firstFeed_;  // set only with a device, until the first run completes
    double secondsInside_ = 0;                   // time in nested steps and CPU checks, not charged to this step
    const Observer* observer_ = nullptr;
    const Progress* progress_ = nullptr;
    const Resumption* resumption_ = nullptr;
    StepKeys stepKeys_;  // computed by the first call to resume()
};

std::vector<Tensor> evaluateConstants(Model model, const std::vector<TensorId>& tensors, const Engine& engine) {
    const IdVector<TensorId, bool> constant = constantTensors(model);
    std::vector<NodeId> nodes = liveNodes(model);
    std::erase_if(nodes, [&](NodeId id) {
        return std::ranges::none_of(model[id].outputs,
                                    [&](TensorId output) { return output.valid() && constant[output]; });
    });
    for (const NodeId id : nodes) model[id].graph = kMainGraph;
    for (Value& value : model.values) value.graph = kMainGraph;
    model[kMainGraph] = {.nodes = nodes, .outputs = tensors};
    sortGraph(model, kMainGraph);
    return Session(model, engine).run({});
}

Session::Session(const Model& model, const Engine& engine, const SessionOptions& options)
    : executor_(std::make_unique<Executor>(model, engine, options)) {}
Session::~Session() = default;

std::vector<Tensor> Session::run(const std::vector<Tensor>& inputs, const Observer& observer,
                                 const Progress& progress) {
    return executor_->run(inputs, observer, progress);
}

std::vector<Tensor> Session::resume(const std::vector<Tensor>& inputs, const CacheOptions& caching,
                                    const Progress& progress) {
    return executor_->resume(inputs, caching, progress);
}

const Model& Session::model() const { return executor_->model(); }

std::vector<StepProfile> Session::profile() const {
    std::vector<StepProfile> steps;
    executor_->forEachStep([&](const Step& step) {
        if (step.runs == 0) return;
        const bool isFormula = step.op != nullptr && step.op->formula != nullptr;
        const std::string kernel = !step.state.kernel.empty() ? step.state.kernel
                                   : isFormula                ? "element-wise"
                                                              : "native";
        steps.push_back({step.subject, step.nodes, step.ranOnDevice ? executor_->engine().device->name() : "cpu",
                         kernel, step.seconds, step.runs});
    });
    return steps;
}

void Session::resetProfile() {
    executor_->forEachStep([](Step& step) {
        step.seconds = 0;
        step.runs = 0;
    });
}

}  // namespace ql

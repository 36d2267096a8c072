#include "core/engine/session.h"

#include <chrono>
#include <set>
#include <utility>

#include "core/engine/plan.h"
#include "core/engine/support.h"
#include "core/model/keys.h"
#include "core/model/labels.h"
#include "core/model/schema.h"
#include "core/model/topology.h"

namespace ql {
namespace {

void refuseNodes(const std::vector<std::string>& problems) {
    if (!problems.empty())
        unsupported(countText(std::ssize(problems), "node"), " cannot run:\n  ", joinText(problems, "\n  "));
}

}  // namespace

class Session::Executor final : public Runner {
public:
    Executor(Model model, Engine engine, const SessionOptions& options)
        : model_(std::move(model)), engine_(std::move(engine)) {
        expandFunctions(model_);
        demand_ = {options.inputs.value_or(model_.inputs()), options.outputs.value_or(model_.outputs()),
                   IdVector<TensorId, bool>(model_.values.size())};
        for (const TensorId id : options.observed) demand_.observed[id] = true;
        // Fusers trust a node's arity, so those that break it are refused first.
        std::vector<std::string> problems;
        for (const NodeId id : liveNodes(model_))
            if (const std::string problem = arityProblem(model_[id]); !problem.empty())
                problems.push_back(text(describeNode(model_, id), ": ", problem));
        refuseNodes(problems);
        plan_ = makePlan(model_, demand_);
        forEachStep([&](Step& step) {
            if (step.op != nullptr || step.fused) return;
            step.fallback = std::make_shared<Fallback>(model_, step.subject);
            const std::string problem = engine_.allowFallback
                                            ? step.fallback->problem()
                                            : "it has no native kernel, and ONNX Runtime was ruled out";
            if (!problem.empty()) problems.push_back(text(describeNode(model_, step.subject), ": ", problem));
        });
        refuseNodes(problems);
        frame_.resize(model_.values.size());
    }

    ~Executor() override {
        plan_ = {};
        frame_.clear();
        engine_.store->trim();
    }

    std::vector<Tensor> run(const std::vector<Tensor>& inputs, const Observer& observer, const Progress& progress) {
        require(inputs.size() == demand_.inputs.size(), "the model takes ",
                countText(std::ssize(demand_.inputs), "input"), ", not ", inputs.size());
        observer_ = &observer;
        progress_ = &progress;
        std::vector<Tensor> outputs = runGraph(kMainGraph, inputs);
        for (Tensor& output : outputs) output = output.plain();
        return outputs;
    }

    template <class Work>
    void forEachStep(const Work& work) {
        for (GraphPlan& graph : plan_.graphs)
            for (std::vector<Step>* steps : {&graph.constants, &graph.steps}) std::ranges::for_each(*steps, work);
    }

    const Model& model() const override { return model_; }

    std::vector<Tensor> runGraph(GraphId graph, std::vector<Tensor> inputs) override {
        GraphPlan& plan = plan_.graphs[graph];
        progress_->stopIfCancelled();
        const std::vector<TensorId>& ids = graph == kMainGraph ? demand_.inputs : model_[graph].inputs;
        for (size_t i = 0; i < inputs.size(); ++i) frame_[ids[i]] = std::move(inputs[i]);
        for (size_t i = 0; i < plan.constants.size() && !plan.isPrepared; ++i) runStep(plan.constants[i]);
        plan.isPrepared = true;
        for (const TensorId id : plan.observedAtStart) observe(id);
        for (Step& step : plan.steps) runStep(step);
        std::vector<Tensor> outputs = read(plan.outputs);
        drop(plan.deadAtEnd);
        return outputs;
    }

    Packer packerFor(std::initializer_list<TensorId> sources) override {
        if (std::ranges::any_of(sources, [&](TensorId id) { return id.valid() && !plan_.constant[id]; })) return {};
        std::array<TensorId, 2> ids;  // small enough that the function holds it without allocating
        std::ranges::copy(sources, ids.begin());
        return [this, ids](const std::string& layout, const std::function<Tensor()>& pack) {
            return engine_.store->get(keyWith(Key().with("cpu").with(layout), ids), pack);
        };
    }

    void warn(const std::string& sentence) override {
        if (warned_.insert(sentence).second) progress_->warn(sentence);
    }

private:
    const Tensor& valueOf(TensorId id) {
        if (!frame_[id].valid()) {
            require(model_[id].weight != nullptr, "tensor '", model_[id].name, "' has no value");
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
        if (*observer_) (*observer_)(id, valueOf(id));
    }

    /// Adds the content of constant tensors.
    Key keyWith(Key key, std::span<const TensorId> ids) {
        for (const TensorId id : ids) {
            if (id.valid() && !keys_.contains(id))
                keys_[id] = model_[id].weight ? model_[id].weight->key() : Key().with(valueOf(id));
            key = key.with(id.valid() ? keys_[id] : Key());
        }
        return key;
    }

    void runStep(Step& step) {
        using Clock = std::chrono::steady_clock;
        progress_->stopIfCancelled();
        const double outerInside = std::exchange(secondsInside_, 0);
        const auto start = Clock::now();
        try {
            compute(step);
        } catch (const Error& error) {
            throw error.about(describeNode(model_, step.subject));
        } catch (const std::bad_alloc&) {
            unsupported(describeNode(model_, step.subject), ": there is not enough memory");
        } catch (const std::exception& failure) {
            unsupported(describeNode(model_, step.subject), ": ", failure.what());
        }
        const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
        step.seconds += seconds - secondsInside_;
        secondsInside_ = outerInside + seconds;
        ++step.runs;
        for (const TensorId id : step.outputs)
            if (id.valid() && demand_.observed[id] && !plan_.constant[id]) observe(id);
        drop(step.dead);
    }

    void compute(Step& step) {
        Call call{model_[step.subject], *this, step.state, read(step.inputs),
                  std::vector<Tensor>(std::max<size_t>(step.outputs.size(), 1))};
        const std::optional<Key> key = sharedKey(step, call);
        drop(step.lastInputs);
        if (key) {
            call.give(engine_.store->get(*key, [&] {
                computeNode(step, call);
                return call.outputs[0];
            }));
            keys_[step.outputs[0]] = *key;
        } else if (!step.fused) {
            computeNode(step, call);
        } else if (!step.fused(call)) {
            return computeApart(step, call);
        }
        for (size_t i = 0; i < step.outputs.size(); ++i)
            if (step.outputs[i].valid()) frame_[step.outputs[i]] = std::move(call.outputs[i]);
    }

    /// Large constants, such as widened weights, go through the store.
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

    void computeApart(Step& step, Call& call) {
        for (size_t i = 0; i < step.inputs.size(); ++i)
            if (step.inputs[i].valid()) frame_[step.inputs[i]] = std::move(call.inputs[i]);
        for (size_t i = step.apart.size(); i < step.nodes.size(); ++i)
            step.apart.push_back(stepFor(model_, step.nodes[i]));
        std::vector<TensorId> inner;
        for (Step& part : step.apart) {
            const TensorId output = part.outputs[0];
            const bool isLast = &part == &step.apart.back();
            if (!isLast && plan_.constant[output] && frame_[output].valid()) continue;
            if (!isLast && !plan_.constant[output] && !frame_[output].valid()) inner.push_back(output);
            compute(part);
            if (part.subject == step.subject) step.state.kernel = part.state.kernel;
        }
        drop(inner);
        drop(step.lastInputs);
    }

    Model model_;
    Engine engine_;
    Demand demand_;
    Plan plan_;
    IdVector<TensorId, Tensor> frame_;
    std::map<TensorId, Key> keys_;  // of constants
    std::set<std::string> warned_;
    double secondsInside_ = 0;  // spent in the steps that the current one has run
    const Observer* observer_ = nullptr;
    const Progress* progress_ = nullptr;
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

const Model& Session::model() const { return executor_->model(); }

std::vector<StepProfile> Session::profile() const {
    std::vector<StepProfile> steps;
    executor_->forEachStep([&](const Step& step) {
        if (step.runs == 0) return;
        const bool isFormula = step.op != nullptr && step.op->formula != nullptr;
        steps.push_back({step.subject, step.nodes,
                         !step.state.kernel.empty() ? step.state.kernel
                         : isFormula                ? "element-wise"
                                                    : "native",
                         step.seconds, step.runs});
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

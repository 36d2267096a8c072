#include "core/compare/run.h"

#include "core/capture/capture.h"
#include "core/capture/capture_reader.h"
#include "core/quant/graph/fused_groups.h"
#include "core/quant/plan/rescale_notes.h"
#include "core/samples/feed_queue.h"
#include "kernels/expression.h"

namespace ql {
namespace {

bool isMarkedRescaled(const Value& value) { return value.name.find(kRescaledSuffix) != std::string::npos; }

class LiveRun final : public Run {
public:
    LiveRun(std::shared_ptr<const Plan> plan, Samples samples, Engine engine, MakeObservedRun elsewhere)
        : plan_(std::move(plan)),
          samples_(std::move(samples)),
          engine_(std::move(engine)),
          elsewhere_(std::move(elsewhere)),
          uses_(plan_->model),
          queue_(samples_, engine_.device) {
        model = plan_->source;
        feeds = samples_.count;
        if (samples_.labelsOf || samples_.annotationsOf) labelsOf = std::bind_front(&Samples::labelsAt, samples_);
        tensors = activationsOf(*model);
        const IdVector<TensorId, bool> isShape = shapeTensors(*model);
        std::erase_if(tensors, [&](TensorId id) {
            if (!plan_->carriers[id].valid() || (isShape[id] && !uses_.isOutput[id])) return true;
            if (isFloat(model->typeOf(id))) return false;
            const NodeId maker = (*model)[id].producer;  // an integer tensor is kept if it holds quantized floats
            if (!maker.valid() || (*model)[maker].op.ends_with("QuantizeLinear")) return true;
            return !roundingOf(plan_->model, uses_, id).quantizer && model->typeOf(id) != DType::Undefined;
        });
        if (!elsewhere_) return;
        const FusedGroups groups = fusedGroupsOf(*model);
        std::erase_if(tensors, [&](TensorId id) {
            const NodeId maker = (*model)[id].producer;
            return (*model)[id].graph != kMainGraph || plan_->model.typeOf(plan_->carriers[id]) == DType::Undefined ||
                   (maker.valid() && groups.of(maker).back() != maker);
        });
    }

    void undoExportedRescaling() override {
        exported_ = readRescaleNotes(*model);
        std::erase_if(tensors, [&](TensorId id) { return isMarkedRescaled((*model)[id]) && !exported_.contains(id); });
    }

    void prepare(const std::vector<TensorId>& shown, bool showsRounding) override {
        roles_.clear();
        SessionOptions options{.leavesResults = true};
        for (const TensorId id : shown) {
            TensorId value = plan_->carriers[id];
            Rounding& rounding = roundings_[id] = roundingOf(plan_->model, uses_, value);
            if (const auto found = plan_->toSource.find(id);
                found != plan_->toSource.end() && (found->second.holder == id || !rounding.before.valid())) {
                if (found->second.holder != id) rounding = roundingOf(plan_->model, uses_, found->second.holder);
                rounding.quantizer.reset();  // after rescaling, no one quantizer describes every channel
                rescaledRoundings_[id] = {found->second.scale, found->second.shift};
            }
            if (exported_.contains(id)) rounding.quantizer.reset();
            // In a model that was already quantized, the original name stays with Q's input. Report DQ's output
            // instead.
            if (!plan_->changesAnything() && rounding.before == value && uses_.soleReader(plan_->model, value).valid())
                value = rounding.after;
            if (showsRounding && !elsewhere_ && rounding.before.valid()) {
                roles_[rounding.before].emplace_back(id, Role::Before);
                roles_[rounding.after].emplace_back(id, Role::After);
            }
            roles_[value].emplace_back(id, Role::Value);
        }
        for (const auto& [id, roles] : roles_) options.observed.push_back(id);
        if (elsewhere_) {
            runElsewhere_ = elsewhere_(plan_->model, options.observed);
        } else {
            session_.emplace(plan_->model, engine_, options);
        }
    }

    std::string hashOf(size_t feed) const override { return feedKey(samples_.read(feed)).hex(); }
    std::string describe(size_t feed) const override { return samples_.describe(feed); }
    Feed inputsOf(size_t feed) const override {
        return last_.placed && last_.index == feed ? last_.feed : samples_.read(feed);
    }

    void replay(size_t feed, const Observers& observers, const Progress& progress) override {
        std::map<TensorId, Tensor> unrounded;
        const auto observe = [&](TensorId carrier, const Tensor& value) {
            if (!isNumeric(value.type())) return;
            for (const auto& [id, role] : roles_[carrier]) {
                const Rescale own = role == Role::Value ? plan_->rescaleOf(id) : rescaledRoundings_[id];
                const Tensor seen =
                    exportedRescaleOf(id).toSource(own.toSource(role == Role::Value ? inFloat(id, value) : value));
                if (role == Role::Value) observers.value(id, seen);
                if (role == Role::Before) unrounded[id] = seen;
                if (role == Role::After && unrounded.contains(id))
                    observers.rounding(id, unrounded.extract(id).mapped(), seen);
            }
        };
        last_ = queue_.take(feed);
        concerning(describe(feed), [&] {
            if (runElsewhere_) return runElsewhere_(last_.feed, observe);
            session_.value().run(last_.placed(), observe, progress);
        });
    }

    std::optional<Quantizer> quantizerOf(TensorId id) const override { return roundings_.at(id).quantizer; }
    DType storedTypeOf(TensorId id) const override { return plan_->model.typeOf(plan_->carriers[id]); }
    const Plan* plan() const override { return plan_.get(); }

private:
    enum class Role : uint8_t { Before, After, Value };

    Rescale exportedRescaleOf(TensorId id) const { return exported_.contains(id) ? exported_.at(id) : Rescale(); }

    Tensor inFloat(TensorId id, const Tensor& value) const {
        const std::optional<Quantizer> quantizer = quantizerOf(id);
        if (isFloat(value.type()) || !quantizer) return isHalf(value.type()) ? value.to(DType::Float32) : value;
        Program program;
        return evaluate((load(program, value.to(DType::Float32)) - quantizer->zero) * quantizer->scale, DType::Float32);
    }

    std::shared_ptr<const Plan> plan_;
    Samples samples_;
    Engine engine_;
    MakeObservedRun elsewhere_;
    ObservedRun runElsewhere_;
    Uses uses_;
    FeedQueue queue_;
    FeedQueue::Item last_;
    std::map<TensorId, Rounding> roundings_;
    std::map<TensorId, Rescale> rescaledRoundings_, exported_;
    /// For each tensor that the session observes: the source tensors that it stands for, and in which role.
    std::map<TensorId, std::vector<std::pair<TensorId, Role>>> roles_;
    std::optional<Session> session_;
};

class SavedRun final : public Run {
public:
    SavedRun(const Path& path, const ModelPtr& known)
        : reader_(path, known && CaptureReader(path).isOf(*known) ? known : nullptr) {
        title = path.filename().string();
        model = reader_.model();
        feeds = reader_.header().feeds.size();
        records = std::make_shared<const Records>(reader_.records());
        const IdVector<TensorId, bool> isShape = shapeTensors(*model);
        for (const TensorId id : model->values.ids())
            if (records->find(id) != nullptr && !isShape[id] &&
                (isFloat(model->typeOf(id)) || model->typeOf(id) == DType::Undefined))
                tensors.push_back(id);
    }

    void prepare(const std::vector<TensorId>& shown, bool /*showsRounding*/) override { shown_ = shown; }
    std::string hashOf(size_t feed) const override { return reader_.header().feeds[feed].hash; }
    std::string describe(size_t feed) const override { return reader_.header().feeds[feed].source; }

    Feed inputsOf(size_t feed) const override {
        const uint64_t index = reader_.header().feeds[feed].index;
        Feed inputs;
        for (const TensorId id : model->inputs())
            inputs.push_back(reader_.keeps(id, index) ? reader_.values(id, index).at(0) : Tensor());
        return inputs;
    }

    bool hasValues(size_t feed) const override {
        return std::ranges::any_of(shown_,
                                   [&](TensorId id) { return reader_.keeps(id, reader_.header().feeds[feed].index); });
    }

    void replay(size_t feed, const Observers& observers, const Progress& progress) override {
        for (const TensorId id : shown_) {
            progress.stopIfCancelled();
            for (const Tensor& value : reader_.values(id, reader_.header().feeds[feed].index))
                observers.value(id, value);
        }
    }

private:
    CaptureReader reader_;
    std::vector<TensorId> shown_;
};

}  // namespace

void Run::undoExportedRescaling() {
    std::erase_if(tensors, [&](TensorId id) { return isMarkedRescaled((*model)[id]); });
}

std::unique_ptr<Run> liveRun(std::string title, std::shared_ptr<const Plan> plan, Samples samples, Engine engine,
                             MakeObservedRun elsewhere) {
    auto run = std::make_unique<LiveRun>(std::move(plan), std::move(samples), std::move(engine), std::move(elsewhere));
    run->title = std::move(title);
    return run;
}

std::unique_ptr<Run> savedRun(const Path& capture, const ModelPtr& model) {
    return std::make_unique<SavedRun>(capture, model);
}

}  // namespace ql

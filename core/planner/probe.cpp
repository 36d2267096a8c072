#include "core/planner/probe.h"

#include <numeric>

#include "core/metrics/sound_distance.h"
#include "core/model/operators.h"
#include "core/model/sizing.h"
#include "core/quant/graph/canonical.h"
#include "core/quant/statistics/rows.h"
#include "kernels/system_limits.h"

namespace ql {

Probe::Probe(const Model& source, const Samples& samples, size_t feeds, const Engine& engine, Progress progress,
             uint64_t keptBytes, size_t scored)
    : source_(source),
      samples_(samples),
      progress_(std::move(progress)),
      order_(spreadOrder(samples.count)),
      engine_(engine.forOnePass(samples.read(order_[0]))),
      roundings_(sizingRoundings(source)) {
    order_.resize(std::min(order_.size(), feeds));
    order_.erase(order_.begin(), order_.begin() + static_cast<ptrdiff_t>(scored));
    Session session(source_, engine_, sourceOptions());
    for (uint64_t bytes = 0; kept_.size() < order_.size() && bytes <= keptBytes;) {
        const Reference& reference = kept_.emplace_back(referenceFor(kept_.size(), session));
        for (const std::vector<Tensor>* tensors : {&reference.feed, &reference.outputs})
            for (const Tensor& tensor : *tensors) bytes += tensor.byteSize();
    }
    for (size_t i = 0; i < source_.outputs().size() && !roundings_.empty(); ++i)
        fixesDurations_ = fixesDurations_ || holdsWaveform(source_[source_.outputs()[i]], kept_[0].outputs[i]);
}

Probe::Probe(const Pipeline& pipeline, size_t feeds, const Progress& progress)
    : Probe(*pipeline.source, *pipeline.records->samples, feeds, pipeline.engine, progress, usualKeptBytes()) {}

uint64_t Probe::usualKeptBytes() { return std::min(uint64_t{64} << 20, memoryLimit() / 16); }

SessionOptions Probe::sourceOptions() const {
    std::vector<TensorId> outputs = source_.outputs();
    for (const NodeId id : roundings_) outputs.insert(outputs.end(), {source_[id].input(0), source_[id].output()});
    return {.outputs = outputs};
}

Probe::Reference Probe::referenceFor(size_t turn, Session& session) const {
    Reference reference{samples_.read(order_[turn])};
    if (samples_.annotationsOf) reference.labels.annotations = samples_.annotationsOf(order_[turn]);
    reference.outputs =
        concerning(samples_.describe(order_[turn]), [&] { return session.run(reference.feed, {}, progress_); });
    reference.durations.assign(reference.outputs.begin() + std::ssize(source_.outputs()), reference.outputs.end());
    reference.outputs.resize(source_.outputs().size());
    return reference;
}

double Probe::noiseOfLastBits(const std::string& outputs) const {
    Model model = canonicalOf(source_);
    Editor editor(model);
    const TensorId factor = editor.addInitializer(kMainGraph, "last_bits", Tensor::scalar(1 + 0x1p-20F));
    for (const NodeId id : liveNodes(model))
        if (const TensorId result = model[id].output();
            isConvOrMatMul(model[id]) && model.typeOf(result) == DType::Float32)
            editor.addNode("Mul", {editor.divertOutput(id, 0, "_exact"), factor}, result, id);
    editor.sort();
    return scoreOf(std::move(model), outputs).noise();
}

Score Probe::scoreOf(Model model, const std::string& outputs) const {
    constexpr double kDurationWeight = 10;  // a 10% error is audible in durations, unlike in the spectrum
    const auto fixed = std::span(roundings_).first(fixesDurations_ ? roundings_.size() : 0);
    for (const NodeId id : fixed) {
        std::erase(model[kMainGraph].nodes, id);
        model[model[id].output()].producer = {};
        model[kMainGraph].inputs.push_back(model[id].output());
        model[kMainGraph].outputs.push_back(model[id].input(0));
    }
    Session session(model, engine_);
    std::optional<Session> source;  // only for the feeds whose references are not kept
    if (kept_.size() < order_.size()) source.emplace(source_, engine_, sourceOptions());
    const Scorer scorer(source_, outputs);
    Score score;
    Difference durations;
    for (size_t turn = 0; turn < order_.size(); ++turn) {
        const Reference reference = turn < kept_.size() ? kept_[turn] : referenceFor(turn, *source);
        Feed feed = reference.feed;
        for (size_t k = 0; k < fixed.size(); ++k)
            feed.push_back(reference.durations[2 * k + 1].to(model.typeOf(model[fixed[k]].output())));
        std::vector<Tensor> got;
        try {
            got = session.run(feed, {}, progress_);
        } catch (const Error& error) {
            if (error.kind() != ErrorKind::Invalid) throw;
            // The source accepted this feed, so quantization must have made a size or an index invalid.
            return {.outputs = {{.signal = 1, .noise = HUGE_VAL, .count = 1}}};
        }
        for (size_t k = 0; k < fixed.size(); ++k)
            durations.add(reference.durations[2 * k], got[reference.outputs.size() + k]);
        scorer.add(score, order_[turn], reference.feed, reference.outputs, got, reference.labels);
    }
    durations.noise *= kDurationWeight;
    score.outputs.push_back(durations);
    return score;
}

}  // namespace ql

// Measures a whole model's output, for the choices that no single layer's error can settle.
#pragma once

#include "core/metrics/score.h"
#include "core/quant/pipeline.h"
#include "core/samples/samples.h"

namespace ql {

/// Scores variants of a model against its source, on a few feeds that are spread evenly over the samples.
class Probe {
public:
    /// Caches the feeds and the source's outputs up to about `keptBytes`, and recomputes the rest for each score. The
    /// source and the samples must outlive the probe. It leaves out the feeds that a probe of `scored` feeds takes,
    /// which must be fewer than `feeds`, so that the scores of the two can be merged.
    Probe(const Model& source, const Samples& samples, size_t feeds, const Engine& engine, Progress progress,
          uint64_t keptBytes, size_t scored = 0);
    /// Uses the samples that the pipeline was calibrated on.
    Probe(const Pipeline& pipeline, size_t feeds, const Progress& progress);

    /// Returns how many feeds are worth running if each takes `macs` MACs. An expensive feed also yields many values,
    /// so fewer are needed.
    static size_t feedsFor(double macs) { return macs > 2e10 ? 1 : macs > 2e9 ? 3 : 16; }

    static uint64_t usualKeptBytes();

    size_t feeds() const { return order_.size(); }

    /// Runs `model`, and scores the outputs that match the glob `outputs` against the source's.
    ///
    /// A speech model is given the durations that the source predicted, so that both waveforms are aligned in time. The
    /// durations that it would have predicted itself are scored as one more output.
    Score scoreOf(Model model, const std::string& outputs) const;
    bool fixesDurations() const { return fixesDurations_; }

    /// Measures the source's numerical instability: returns the output noise when each Conv and MatMul result is
    /// changed by a millionth, as another order of summation might do. No recipe can score better than this.
    double noiseOfLastBits(const std::string& outputs) const;

private:
    /// One feed, and the source's outputs for it.
    struct Reference {
        Feed feed;
        std::vector<Tensor> outputs;
        std::vector<Tensor> durations;  // the input and the output of each node in `roundings_`
        Labels labels;                  // without classes; they tell which tokens are scored
    };

    SessionOptions sourceOptions() const;
    Reference referenceFor(size_t turn, Session& session) const;

    const Model& source_;
    const Samples& samples_;
    Progress progress_;
    std::vector<size_t> order_;
    Engine engine_;
    std::vector<NodeId> roundings_;  // the Ceil, Floor and Round nodes that determine sizes, such as durations
    bool fixesDurations_ = false;
    std::vector<Reference> kept_;  // the cached references of the first feeds in `order_`
};

}  // namespace ql

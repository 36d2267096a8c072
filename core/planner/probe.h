// Measuring a whole model's output, for the choices that no single layer's error can settle.
#pragma once

#include "core/metrics/score.h"
#include "core/quant/pipeline.h"
#include "core/samples/samples.h"

namespace ql {

/// Scores changed forms of a model against its source, on a few feeds that are spread over the samples.
class Probe {
public:
    /// The source's outputs are kept between scores up to about `keptBytes`, and computed again beyond that. The source
    /// and the samples must outlive the probe.
    Probe(const Model& source, const Samples& samples, size_t feeds, const Engine& engine, Progress progress,
          uint64_t keptBytes);
    /// On the samples that the pipeline was calibrated on.
    Probe(const Pipeline& pipeline, size_t feeds, const Progress& progress);

    /// How many are worth running, if each takes so many MACs. A heavy feed has many values too.
    static size_t feedsFor(double macs) { return macs > 2e10 ? 1 : macs > 2e9 ? 3 : 16; }

    size_t feeds() const { return order_.size(); }

    /// A model that makes sound is given the source's durations, so that both clips are of the same words at the same
    /// times. The durations that it would have chosen count as one more output. `outputs` is a glob.
    Score scoreOf(Model model, const std::string& outputs) const;
    bool fixesDurations() const { return fixesDurations_; }

    /// The noise of the source with each product's result changed by a millionth, as another order of summing might. No
    /// recipe can score better than this.
    double noiseOfLastBits(const std::string& outputs) const;

private:
    /// One feed, and what the source makes of it.
    struct Reference {
        Feed feed;
        std::vector<Tensor> outputs;
        std::vector<Tensor> durations;  // before and after each rounding
    };

    SessionOptions sourceOptions() const;
    Reference referenceFor(size_t turn, Session& session) const;

    const Model& source_;
    const Samples& samples_;
    Progress progress_;
    std::vector<size_t> order_;
    Engine engine_;
    std::vector<NodeId> roundings_;  // that make sizes, such as durations, whole
    bool fixesDurations_ = false;
    std::vector<Reference> kept_;  // of the first feeds in `order_`
};

}  // namespace ql

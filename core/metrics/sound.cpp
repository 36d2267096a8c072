// The log-mel distance of an output clip from the reference's, and its length.
#include <cmath>
#include "core/metrics/metric.h"
#include "core/metrics/sound_distance.h"

namespace ql {
namespace {

class LogMel : public Metric {
public:
    std::optional<double> add(const Observation& sample) override {
        const SoundDistance sound = distanceOf(sample);
        if (sound.clips == 0) return std::nullopt;
        distance_.add(sample.group, 0, sound.decibels, sound.frames);
        length_.add(sample.group, static_cast<double>(sound.referenceLength), static_cast<double>(sound.length));
        return sound.distance();
    }

    Answers answersTo(const Observation& sample) const override {
        return {{.words = countText(sample.expected[output].size(), "value")},
                {.words = countText(sample.got[output].size(), "value")},
                "log-mel distance " + Estimate{"mel", 0, distanceOf(sample).distance()}.valueText()};
    }

    std::vector<Estimate> estimates() const override {
        return {distance_.error("mel", {0, HUGE_VAL}), length_.error("length", {0, HUGE_VAL})};
    }

private:
    SoundDistance distanceOf(const Observation& sample) const {
        SoundDistance sound;
        if (sample.expected[output].size() > 0) sound.add(sample.expected[output], sample.got[output]);
        return sound;
    }

    PairedMean distance_, length_;
};

}  // namespace

std::unique_ptr<Metric> soundMetric(const Evidence& evidence) {
    for (const size_t output : evidence.outputs) {
        const Tensor& value = evidence.value(output);
        if (evidence.isAsked ? value.rank() == 0
                             : !holdsWaveform(evidence.model[evidence.model.outputs()[output]], value))
            continue;
        auto metric = std::make_unique<LogMel>();
        metric->output = output;
        metric->method =
            formatted("'{}' is taken as a waveform, and compared after alignment in time", evidence.nameOf(output));
        return metric;
    }
    return nullptr;
}

}  // namespace ql

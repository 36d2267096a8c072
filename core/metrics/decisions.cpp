// For a model that gives one probability, such as that of speech: how often it decides as the reference does.
#include <cmath>

#include "core/metrics/metric.h"

namespace ql {
namespace {

constexpr float kThreshold = 0.5F;

class Decisions : public Metric {
public:
    std::optional<double> add(const Observation& sample) override {
        if (sample.expected[output].size() != 1 || sample.got[output].size() != 1) return std::nullopt;
        const auto [expected, got] = probabilitiesOf(sample);
        if (std::isnan(expected)) return std::nullopt;
        const bool agrees = !std::isnan(got) && (expected > kThreshold) == (got > kThreshold);
        agreement_.add(sample.group, 1, agrees ? 1 : 0);
        return (agrees ? 0 : 1) + (std::isnan(got) ? 1 : std::abs(got - expected));
    }

    Answers answersTo(const Observation& sample) const override {
        const auto [expected, got] = probabilitiesOf(sample);
        const auto answer = [](float share) {
            return SampleView{formatted("{} ({:.3f})", share > kThreshold ? "yes" : "no", share)};
        };
        return {answer(expected), answer(got), formatted("{:+.3f}", got - expected)};
    }

    std::vector<Estimate> estimates() const override { return {agreement_.share("agreement")}; }

private:
    std::pair<float, float> probabilitiesOf(const Observation& sample) const {
        return {sample.expected[output].values<float>().at(0), sample.got[output].values<float>().at(0)};
    }

    PairedMean agreement_;
};

}  // namespace

std::unique_ptr<Metric> decisionMetric(const Evidence& evidence) {
    for (const size_t output : evidence.outputs) {
        const Tensor& value = evidence.value(output);
        const bool hasOneEach =
            value.size() == 1 || (value.rank() > 1 && value.size() > 0 && value.size() == value.dim(0));
        if (!hasOneEach || !(evidence.isAsked || evidence.isOfStream) ||
            !std::ranges::all_of(value.values<float>(), [](float share) { return share >= 0 && share <= 1; }))
            continue;
        auto metric = std::make_unique<Decisions>();
        metric->output = output;
        metric->method =
            formatted("'{}' is taken as a probability, which says yes above {}", evidence.nameOf(output), kThreshold);
        return metric;
    }
    return nullptr;
}

}  // namespace ql

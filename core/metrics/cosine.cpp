// The cosine similarity between each sample's embedding and the reference run's.
#include <cmath>

#include "core/metrics/metric.h"
#include "kernels/difference.h"
#include "kernels/movement.h"

namespace ql {
namespace {

class Cosine : public Metric {
public:
    explicit Cosine(std::optional<size_t> mask) : mask_(mask) {}

    std::optional<double> add(const Observation& sample) override {
        const std::optional<double> cosine = cosineOf(sample);
        if (cosine) mean_.add(sample.group, 1, *cosine);
        return cosine ? std::optional(1 - *cosine) : std::nullopt;
    }

    Answers answersTo(const Observation& sample) const override {
        const auto answer = [](const Tensor& value) {
            std::vector<std::string> parts;
            for (const float number :
                 narrow(value.reshaped({value.size()}), 0, 0, std::min<int64_t>(value.size(), 3)).values<float>())
                parts.push_back(formatted("{:.3f}", number));
            return SampleView{formatted("{}{}", joinText(parts), value.size() > 3 ? ", …" : "")};
        };
        return {answer(sample.expected[output]), answer(sample.got[output]),
                "cosine " + formatted("{:.5f}", cosineOf(sample).value_or(0))};
    }

    std::vector<Estimate> estimates() const override { return {mean_.error("cosine", {-1, 1})}; }

private:
    std::optional<double> cosineOf(const Observation& sample) const {
        std::array both{sample.expected[output], sample.got[output]};
        const Shape mask = mask_ ? sample.feed[*mask_].values<int64_t>() : Shape();
        if (both[0].rank() == 3 && both[0].shape() == both[1].shape() && both[0].dim(1) == std::ssize(mask)) {
            Shape real;
            for (int64_t i = 0; i < std::ssize(mask); ++i)
                if (mask[i] != 0) real.push_back(i);
            for (Tensor& value : both) value = take(value, 1, real);
        }
        Difference difference;
        difference.add(both[0], both[1]);
        if (difference.count == 0) return std::nullopt;
        return std::isfinite(difference.noise) ? difference.cosine() : 0;
    }

    std::optional<size_t> mask_;
    PairedMean mean_;
};

}  // namespace

std::unique_ptr<Metric> cosineMetric(const Evidence& evidence) {
    std::optional<size_t> chosen;
    for (const size_t output : evidence.outputs) {
        const Tensor& value = evidence.value(output);
        const bool isBetter =
            !chosen || (evidence.nameContains(output, {"embed"}) && value.rank() < evidence.value(*chosen).rank());
        if (isBetter && value.rank() > 0 && value.size() > (value.rank() > 1 ? value.dim(0) : 1)) chosen = output;
    }
    if (!chosen) return nullptr;
    auto metric = std::make_unique<Cosine>(evidence.roles.find(Role::Mask));
    metric->output = *chosen;
    metric->method = formatted("each sample's values of '{}' are taken as one vector", evidence.nameOf(*chosen));
    return metric;
}

}  // namespace ql

// Top-1 and top-5 accuracy, agreement and KL divergence of a classifier.
#include <cmath>
#include <numeric>

#include "core/metrics/divergence.h"
#include "core/metrics/metric.h"
#include "core/task/class_scores.h"
#include "core/task/makers.h"

namespace ql {
namespace {

constexpr int64_t kTop = 5;
constexpr int64_t kLeastEmbedding = 32;

bool holdsNan(const std::vector<float>& scores) {
    return std::ranges::any_of(scores, [](float score) { return std::isnan(score); });
}

/// Returns the rank of class `label` among the scores, where 0 is the best. Ties go to the lower class index. If a
/// score is NaN, the rank is INT64_MAX.
int64_t rankOf(const std::vector<float>& scores, int64_t label) {
    if (holdsNan(scores)) return INT64_MAX;
    int64_t rank = 0;
    for (int64_t i = 0; i < std::ssize(scores); ++i)
        rank += scores[i] > scores[label] || (scores[i] == scores[label] && i < label) ? 1 : 0;
    return rank;
}

int64_t bestOf(const std::vector<float>& scores) { return std::ranges::max_element(scores) - scores.begin(); }

class Classes : public Metric {
public:
    Classes(std::vector<std::string> names, bool mayBeEmbedding, bool areSeparate)
        : names_(std::move(names)), mayBeEmbedding_(mayBeEmbedding), areSeparate_(areSeparate) {}

    std::optional<double> add(const Observation& sample) override {
        const Tensor& expected = sample.expected[output];
        const Tensor& got = sample.got[output];
        const std::vector<float> wanted = expected.values<float>();
        if (got.shape() != expected.shape() || expected.size() != classes || holdsNan(wanted)) return std::nullopt;
        const std::vector<float> scores = got.values<float>();
        const bool agrees = rankOf(scores, bestOf(wanted)) == 0;
        const double kl = classDivergence(expected, got).kl().value_or(0);
        Difference difference;
        difference.add(expected, got);
        agreement_.add(sample.group, 1, agrees ? 1 : 0);
        kl_.add(sample.group, 0, kl);
        cosine_.add(sample.group, 1, difference.cosine());
        const double harm = (agrees ? 0 : 1) + std::tanh(kl) / 2;
        if (!sample.label) return harm;
        require(*sample.label < classes, "label {} is not one of the output's {} classes, which count from 0",
                *sample.label, classes);
        const int64_t before = rankOf(wanted, *sample.label);
        const int64_t after = rankOf(scores, *sample.label);
        top1_.add(sample.group, before == 0, after == 0);
        top5_.add(sample.group, before < kTop, after < kTop);
        return harm + (before == 0 && after > 0 ? 1 : 0);
    }

    Answers answersTo(const Observation& sample) const override {
        const Tensor& expected = sample.expected[output];
        const Tensor& got = sample.got[output];
        Difference difference;
        difference.add(expected, got);
        return {answerOf(expected), answerOf(got),
                areSeparate_ ? formatted("largest error {:.3g}", difference.largest)
                             : "KL " + Estimate{"kl", 0, classDivergence(expected, got).kl().value_or(0)}.valueText()};
    }

    std::vector<Estimate> estimates() const override {
        std::vector<Estimate> all;
        if (top1_.samples() > 0) all.push_back(top1_.estimate("top1"));
        if (top1_.samples() > 0 && classes > kTop) all.push_back(top5_.estimate("top5"));
        all.push_back(agreement_.share("agreement"));
        if (!areSeparate_) all.push_back(kl_.error("kl", {0, HUGE_VAL}));
        if (mayBeEmbedding_) all.push_back(cosine_.error("cosine", {-1, 1}));
        return all;
    }

private:
    /// Names the best class with its probability, and also the second best if that has at least 5%.
    SampleView answerOf(const Tensor& value) const {
        std::vector<float> scores = value.values<float>();
        if (holdsNan(scores)) return {"NaN"};
        const auto [least, greatest] = std::ranges::minmax(scores);
        if (!areSeparate_ && (least < 0 || std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) > 0.01))
            for (float& score : scores) score = std::exp(score - greatest);
        const double sum = areSeparate_ ? 1 : std::accumulate(scores.begin(), scores.end(), 0.0);
        std::vector<std::string> parts;
        for (int place = 0; place < 2; ++place) {
            const int64_t best = bestOf(scores);
            const double share = std::exchange(scores[best], -1) / sum;
            if (place == 0 || share >= 0.05) parts.push_back(withPercent(classText(names_, best), share));
        }
        return {joinText(parts)};
    }

    std::vector<std::string> names_;
    bool mayBeEmbedding_;
    bool areSeparate_;  // the scores are independent sigmoids, not a distribution
    PairedShare top1_, top5_;
    PairedMean agreement_, kl_, cosine_;
};

}  // namespace

std::unique_ptr<Metric> classMetric(const Evidence& evidence) {
    const bool hasLabels = evidence.hasLabels;
    const bool isAlone = evidence.outputs.size() == 1;
    for (const bool skipsEmbeddings : {true, false}) {
        for (const size_t output : evidence.outputs) {
            if (!holdsClassScores(evidence.value(output).shape())) continue;
            const bool isNamed = evidence.nameContains(output, {"logit", "prob", "class"});
            const TensorId id = evidence.model.outputs()[output];
            const bool fits = rulesOutClasses(evidence.model, id)
                                  ? !skipsEmbeddings && (evidence.isAsked || (isAlone && hasLabels))
                                  : evidence.isAsked || isAlone || hasLabels || isNamed;
            if (!fits) continue;
            const int64_t classes = evidence.value(output).dim(1);
            const bool hasNames = std::ssize(evidence.classNames) == classes;
            auto metric = std::make_unique<Classes>(hasNames ? evidence.classNames : std::vector<std::string>(),
                                                    classes >= kLeastEmbedding && !hasLabels && !hasNames && !isNamed,
                                                    holdsSeparateScores(evidence.model, id));
            std::tie(metric->output, metric->classes) = std::tie(output, classes);
            metric->method = formatted("'{}' is taken as the scores of {} classes", evidence.nameOf(output), classes);
            return metric;
        }
    }
    return nullptr;
}

}  // namespace ql

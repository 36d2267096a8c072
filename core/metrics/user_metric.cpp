#include "core/metrics/user_metric.h"

#include <cmath>

namespace ql {
namespace {

/// A metric's figure in FP32, and in the other run.
using Figures = std::pair<double, double>;

NamedTensors named(const Model& model, const std::vector<TensorId>& ids, const std::vector<Tensor>& values) {
    NamedTensors tensors;
    for (size_t i = 0; i < values.size(); ++i)
        if (values[i].valid() && isNumeric(values[i].type())) tensors.emplace_back(model[ids[i]].name, values[i]);
    return tensors;
}

/// Returns the interval of the difference between two runs. `parts` are independent estimates of both runs' figures,
/// from equal shares of the `feeds` feeds.
///
/// Nothing is known of the metric's bounds. So an unseen feed's difference is assumed to be as large as the span of
/// FP32's own figures. For a metric that is 0 or 1 for each feed, this gives about Wilson's interval. If a difference
/// has already exceeded that span, the span tells nothing, and an unseen one may be three times the farthest.
std::optional<Interval> intervalOf(const Estimate& whole, const std::vector<Figures>& parts, size_t feeds) {
    constexpr double kBeyondFarthest = 3;
    const auto count = static_cast<double>(parts.size());
    double mean = 0;
    for (const auto& [reference, value] : parts) mean += (value - reference) / count;
    if (!std::isfinite(mean) || !std::isfinite(whole.value)) return std::nullopt;
    double variance = 0;
    double farthest = 0;
    Interval references{HUGE_VAL, -HUGE_VAL};
    for (const auto& [reference, value] : parts) {
        variance += std::pow(value - reference - mean, 2) / (count - 1);
        farthest = std::max(farthest, std::abs(value - reference));
        references = {std::min(references.low, reference), std::max(references.high, reference)};
    }
    const double span = references.high - references.low;
    // Single feeds spread further than the means of several, by the square root of their number.
    const double feedsInPart = static_cast<double>(feeds) / count;
    const double outlier = std::sqrt(feedsInPart) * (farthest <= span ? span : kBeyondFarthest * farthest);
    const bool areAllEqual = outlier <= 1e-9 * std::abs(whole.reference);  // then an unseen feed may fall to zero
    return intervalAround(whole.value - whole.reference, variance * feedsInPart, static_cast<double>(feeds),
                          areAllEqual ? std::abs(whole.reference) : outlier);
}

}  // namespace

void UserScorer::add(Answers& answers, size_t index, const Feed& feed, const std::vector<Tensor>& expected,
                     const std::vector<Tensor>& got, const Progress& progress) {
    UserMetric::Question question{.outputs = named(*model_, model_->outputs(), expected),
                                  .index = samples_.numberAt(index),
                                  .name = samples_.describe(index),
                                  .isOfTestSet = isTestSet_};
    if (metric_->isBuiltIn()) question.annotations = samples_.labelsAt(index).annotations;
    if (metric_->takesReference) question.reference = question.outputs;
    if (metric_->takesFeed) {
        question.feed = named(*model_, model_->inputs(), feed);
        for (const Array& extra : samples_.extrasOf ? samples_.extrasOf(index) : std::vector<Array>())
            question.feed.emplace_back(extra.name, extra.whole());
    }
    if (!references_.contains(index)) {
        const UserMetric::Answer answer = metric_->ask(question, progress);
        require(std::isfinite(answer.figure), "{} gives {} for FP32, but a mean needs a finite number for every feed",
                metric_->title, answer.figure);
        references_[index] = answer;
    }
    question.outputs = named(*model_, model_->outputs(), got);
    answers[index] = metric_->ask(question, progress);
}

Figures UserScorer::figuresOf(const std::vector<size_t>& feeds, const Answers& answers, const Progress& progress) {
    const auto figureOf = [&](const Answers& all) {
        std::vector<UserMetric::Answer> some;
        double sum = 0;
        for (const size_t index : feeds) sum += some.emplace_back(all.at(index)).figure;
        progress.stopIfCancelled();
        return metric_->isOfWholeSet ? metric_->scoreOf(some, progress) : sum / static_cast<double>(some.size());
    };
    if (!metric_->isOfWholeSet) return {figureOf(references_), figureOf(answers)};
    if (!referenceFigures_.contains(feeds)) referenceFigures_.emplace(feeds, figureOf(references_));
    return {referenceFigures_.at(feeds), figureOf(answers)};
}

void UserScorer::finish(const Answers& answers, bool wantsInterval, Score& score, const Progress& progress) {
    constexpr size_t kMostParts = 20;
    std::vector<size_t> feeds;
    for (const auto& [index, answer] : answers) feeds.push_back(index);
    const auto [reference, value] = figuresOf(feeds, answers, progress);
    require(std::isfinite(reference), "{} gives {} for FP32 on {}, but it must be a finite number", metric_->title,
            reference, countText(feeds.size(), "feed"));
    Estimate& whole = score.custom.emplace(Estimate{metric_->estimateName, reference, value});

    // tests/core/test_user_metric.cpp requires 95% coverage of both kinds of metric, on rare, normal and skewed losses.
    std::vector<Figures> parts;
    if (!metric_->isOfWholeSet) {
        for (FeedScore& feed : score.byFeed)
            feed.custom = parts.emplace_back(references_.at(feed.index).figure, answers.at(feed.index).figure);
    } else if (wantsInterval && feeds.size() >= kLeastForInterval) {
        // The delete-a-group jackknife. Unlike a bootstrap it never shows the metric a feed twice, which would upset
        // one that knows its samples by their ids. The pseudo-values stand in for the figures of the parts.
        const size_t count = std::min(feeds.size(), kMostParts);
        for (size_t part = 0; part < count; ++part) {
            progress.report("Estimating the interval", part, count);
            std::vector<size_t> others;
            for (size_t i = 0; i < feeds.size(); ++i)
                if (i % count != part) others.push_back(feeds[i]);
            const Figures without = figuresOf(others, answers, progress);
            const auto weight = static_cast<double>(count - 1);
            parts.emplace_back(reference + weight * (reference - without.first),
                               value + weight * (value - without.second));
        }
    }
    if (parts.size() >= kLeastForInterval) whole.interval = intervalOf(whole, parts, feeds.size());
}

}  // namespace ql

#include "core/analysis/what_if.h"

#include <numeric>

#include "core/samples/stream.h"

namespace ql {

Feeds firstFeeds(size_t count) {
    Feeds feeds(count);
    std::iota(feeds.begin(), feeds.end(), 0);
    return feeds;
}

Feeds heldOutFeeds(size_t count, bool areHeldOut) {
    Feeds feeds = firstFeeds(count);
    std::erase_if(feeds, [&](size_t index) { return (count >= kEnoughToHoldOut && isHeldOut(index)) != areHeldOut; });
    return feeds;
}

WhatIf::WhatIf(ModelPtr source, Samples samples, Engine engine, ActivationCache cache)
    : source_(std::move(source)),
      samples_(std::move(samples)),
      engine_(std::move(engine)),
      cache_(std::move(cache)),
      baseline_(*source_, engine_) {
    constexpr int64_t kLargeVocabulary = 4096;
    if (const Roles roles(*source_); roles.logits && roles.vocabulary > kLargeVocabulary)
        vocabulary_ = roles.vocabulary;
}

WhatIf& WhatIf::judgeBy(const std::shared_ptr<UserMetric>& metric, bool isTestSet) {
    metric_ = metric;
    if (metric && (!userScorer_ || userScorer_->metric() != metric))
        userScorer_.emplace(metric, source_, samples_, isTestSet);
    return *this;
}

Feed WhatIf::feedAt(size_t index) {
    Feed feed(source_->inputs().size());
    for (size_t i = 0; i < feed.size(); ++i) feed[i] = cache_.find({index, i});
    if (std::ranges::all_of(feed, &Tensor::valid)) return feed;
    feed = samples_.read(index);
    for (size_t i = 0; i < feed.size(); ++i) cache_.keep({index, i}, feed[i]);
    return feed;
}

std::vector<Tensor> WhatIf::run(Session& session, size_t index, const Feed& feed, bool remembers,
                                const Progress& progress) {
    // Admit a new feed only while the first runs of the admitted feeds, with one more of average size, fit in half of
    // the cache's budget. The other half is left for the activations of later plans.
    const uint64_t bytesPerFeed = roomyBytes_ / std::max<size_t>(roomy_.size(), 1);
    const bool isNew = remembers && roomyBytes_ + bytesPerFeed <= cache_.budget() / 2 && roomy_.insert(index).second;
    const uint64_t before = cache_.bytesOffered();
    std::vector<Tensor> outputs =
        session.resume(feed, {&cache_, {index}, remembers && roomy_.contains(index), vocabulary_}, progress);
    if (isNew) roomyBytes_ += cache_.bytesOffered() - before;
    return outputs;
}

Score WhatIf::score(const Plan& plan, const Feeds& feeds, const Options& options, const Progress& progress) {
    const Scorer scorer(*source_, plan.recipe.outputs);
    Session session(plan.model, engine_);
    std::optional<StreamRun> ownStates;
    if (samples_.stream)
        ownStates.emplace(samples_.stream, [&](const Feed& feed) { return session.run(feed, {}, progress); });
    Score score;
    UserScorer::Answers answers;
    for (const size_t index : feeds) {
        progress.report("Measuring", score.feeds(), feeds.size());
        const Feed feed = feedAt(index);
        concerning(samples_.describe(index), [&] {
            const std::vector<Tensor> expected = run(baseline_, index, feed, false, progress);
            const std::vector<Tensor> got =
                ownStates ? ownStates->answersAt(index) : run(session, index, feed, options.remembers, progress);
            scorer.add(score, index, feed, expected, got, samples_.labelsAt(index));
            if (metric_ && userScorer_) userScorer_->add(answers, index, feed, expected, got, progress);
            if (options.observe) options.observe(index, feed, expected, got);
        });
        if (options.partial) options.partial(score);
    }
    scorer.checkReference(score, progress);
    if (metric_ && userScorer_) userScorer_->finish(answers, options.wantsInterval, score, progress);
    return score;
}

}  // namespace ql

#include "core/samples/decoder_steps.h"

#include "core/engine/runner.h"
#include "kernels/system_limits.h"

namespace ql {
namespace {

/// Besides the feed with its whole text, each sample gives this many feeds of one token with a cache.
constexpr size_t kStepsWithCache = 7;

class StepMaker {
public:
    StepMaker(Seq2Seq loop, std::shared_ptr<const Samples> sources, Engine engine)
        : loop_(std::move(loop)), sources_(std::move(sources)), engine_(std::move(engine)) {}

    size_t feedsOfEach() const { return keepsCache(loop_.roles()) ? 1 + kStepsWithCache : 1; }

    Feed read(size_t index) {
        const size_t sample = index / feedsOfEach();
        if (!kept_.contains(sample)) keep(sample, feedsOf(sample));
        return kept_.at(sample)[index % feedsOfEach()];
    }

private:
    std::vector<Feed> feedsOf(size_t sample) {
        const ModelPair& models = loop_.models();
        if (!run_.encoder) run_ = {runnerFor(*models.encoder, engine_), runnerFor(*models.decoder, engine_)};
        const Feed links = linksOf(models, run_.encoder, sources_->read(sample));
        // The text's length is not known beforehand. So whenever too many steps are held, every other one is dropped.
        std::vector<Feed> steps;
        size_t seen = 0, stride = 1;
        const Seq2Seq::Text text = loop_.write(run_.decoder, links, [&](const DecodingState& state) {
            const size_t step = seen++;  // step 0 has no cache yet
            if (feedsOfEach() == 1 || step == 0 || (step - 1) % stride != 0) return;
            steps.push_back(state.nextFeed());
            if (steps.size() < 4 * kStepsWithCache) return;
            for (size_t i = 1; 2 * i < steps.size(); ++i) steps[i] = steps[2 * i];
            steps.resize(steps.size() / 2);
            stride *= 2;
        });
        std::vector<Feed> feeds(feedsOfEach(), loop_.feedOfWhole(links, text));
        for (size_t i = 1; i < feeds.size() && !steps.empty(); ++i)
            feeds[i] = steps[(i - 1) * (steps.size() - 1) / (kStepsWithCache - 1)];
        return feeds;
    }

    /// Keeps the first samples that fit the budget, and the latest. The samples are read in many passes, so dropping
    /// the oldest would always drop the one that is needed next.
    void keep(size_t sample, std::vector<Feed> feeds) {
        std::map<const void*, uint64_t> buffers;  // the steps share the encoder's output and its cache
        for (const Feed& feed : feeds)
            for (const Tensor& input : feed) buffers[input.data()] = input.byteSize();
        for (const auto& [address, size] : buffers) bytes_ += size;
        if (passing_) kept_.erase(*passing_);
        passing_ = bytes_ > memoryLimit() / 16 ? std::optional(sample) : std::nullopt;
        kept_[sample] = std::move(feeds);
    }

    Seq2Seq loop_;
    std::shared_ptr<const Samples> sources_;
    Engine engine_;
    PairRunner run_;
    std::map<size_t, std::vector<Feed>> kept_;
    std::optional<size_t> passing_;  // the sample that is kept only until another is read
    uint64_t bytes_ = 0;
};

}  // namespace

Samples decoderSteps(const Seq2Seq& loop, Samples sources, const Engine& engine) {
    Samples steps = sources;
    const auto shared = steps.sources = std::make_shared<const Samples>(std::move(sources));
    const auto maker = std::make_shared<StepMaker>(loop, shared, engine);
    const size_t each = maker->feedsOfEach();
    steps.count *= each;
    steps.read = std::bind_front(&StepMaker::read, maker);
    steps.describe = [shared, each](size_t index) {
        return shared->describe(index / each) +
               (index % each > 0 ? formatted(", step {} of {}", index % each, each - 1) : "");
    };
    if (steps.show) steps.show = [shared, each](size_t index, size_t row) { return shared->show(index / each, row); };
    steps.decode = std::bind_front(&Tokenizer::decode, loop.tokenizer());
    steps.hasSampleInEachRow = false;
    steps.labelsOf = nullptr;
    steps.numberOf = nullptr;
    steps.extrasOf = nullptr;
    steps.annotationsOf = nullptr;
    return steps;
}

}  // namespace ql

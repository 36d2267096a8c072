#include "core/compare/dump_run.h"

#include <ranges>
#include "core/compare/dump_matching.h"

namespace ql {
namespace {

/// Returns the number of rows in a run of which each feed is a part, or 0 if the run is of one feed. It is told by an
/// array that has the shape of the model's first input or output, but for its first axis.
int64_t largerBatchOf(const std::vector<Array>& arrays, const Model& model, const Shape& input) {
    if (input.size() < 2 || input[0] == 0 || model.outputs().empty()) return 0;
    int64_t batch = 0;
    for (const Shape& shape : {input, model[model.outputs().front()].type.sizes()}) {
        for (const Array& array : arrays) {
            if (shape.size() < 2 || !std::ranges::equal(array.shape | std::views::drop(1), shape | std::views::drop(1)))
                continue;
            if (array.shape[0] == input[0]) return 0;
            if (batch == 0 && array.shape[0] % input[0] == 0) batch = array.shape[0];
        }
    }
    return batch;
}

/// Recognises the feeds of the samples by their first input.
class FeedFinder {
public:
    FeedFinder(const Model& model, const Samples& samples, const Progress& progress)
        : name_(plainName(model[model.inputs().front()].name)), samples_(samples), progress_(progress) {}

    /// Returns the arrays that may be that input.
    std::vector<Fingerprint> inputsAmong(const std::vector<Array>& arrays) const {
        std::vector<Fingerprint> inputs;
        for (const Array& array : arrays)
            if (array.name.starts_with(kRecordedInput) || plainName(array.name) == name_)
                inputs.emplace_back(array.whole());
        return inputs;
    }

    /// Returns the index of a feed that has one of these inputs, looking at `expected` first.
    std::optional<size_t> find(const std::vector<Fingerprint>& inputs, size_t expected) {
        constexpr double kSame = 1e-5;  // which allows for an input in FP16
        for (size_t step = 0; step < samples_.count; ++step) {
            progress_.stopIfCancelled();
            const size_t index = (expected + step) % samples_.count;
            if (!known_.contains(index)) known_.emplace(index, Appearances(samples_.read(index).front()));
            for (const Fingerprint& input : inputs)
                if (known_.at(index).fitOf(input).error < kSame) return index;
        }
        return std::nullopt;
    }

private:
    std::string name_;
    const Samples& samples_;
    const Progress& progress_;
    std::map<size_t, Appearances> known_;
};

class DumpRun final : public Run {
public:
    DumpRun(std::vector<DumpedFeed> dumped, Run& reference, const Progress& progress) : dumped_(std::move(dumped)) {
        model = reference.model;
        feeds = dumped_.size();
        std::map<TensorId, Appearances> known;
        std::vector<TensorId> offered = reference.tensors;
        std::erase_if(offered, [&](TensorId id) { return (*model)[id].graph != kMainGraph; });
        reference.prepare(offered, false);
        const auto remember = [&](TensorId id, const Tensor& value) { known.try_emplace(id, value); };
        reference.replay(0, {remember}, progress);

        std::vector<DumpedArray> arrays;
        for (const Array& array : dumped_.front().open()) {
            progress.stopIfCancelled();
            if (isFloat(array.type)) {
                arrays.push_back({array.name, Fingerprint(read(0, array))});
            } else if (!array.name.starts_with(kRecordedInput)) {
                unpaired.push_back(array.name);
            }
        }
        std::set<std::vector<float>> paired;  // a copy of a paired array is not worth listing
        for (const auto& [id, match] : matchDump(*model, known, arrays, progress)) {
            tensors.push_back(id);
            pairings[id] = {arrays[match.array].name, match.by};
            orders_[id] = match.fit.order;
            paired.insert(arrays[match.array].values.scattered);
        }
        for (const DumpedArray& array : arrays)
            if (!paired.contains(array.values.scattered)) unpaired.push_back(array.name);
    }

    void prepare(const std::vector<TensorId>& shown, bool /*showsRounding*/) override { shown_ = shown; }
    std::string hashOf(size_t /*feed*/) const override { return {}; }
    std::string describe(size_t feed) const override { return dumped_[feed].run.name; }
    Feed inputsOf(size_t /*feed*/) const override { return Feed(model->inputs().size()); }

    void replay(size_t feed, const Observers& observers, const Progress& progress) override {
        std::map<std::string, Array> arrays;
        for (const Array& array : dumped_[feed].open()) arrays.try_emplace(array.name, array);
        for (const TensorId id : shown_) {
            progress.stopIfCancelled();
            const auto array = arrays.extract(pairings.at(id).name);
            require(!array.empty(), "{} lacks the array '{}', which {} has", describe(feed), pairings.at(id).name,
                    describe(0));
            observers.value(
                id, restored(read(feed, array.mapped()).to(DType::Float32), orders_.at(id), observers.shapeOf(id)));
        }
    }

private:
    Tensor read(size_t feed, const Array& array) const {
        return concerning(formatted("{}: array '{}'", describe(feed), array.name), [&] { return array.whole(); });
    }

    std::vector<DumpedFeed> dumped_;
    std::map<TensorId, Shape> orders_;
    std::vector<TensorId> shown_;
};

}  // namespace

std::vector<Array> DumpedFeed::open() const {
    std::vector<Array> arrays = run.open();
    std::erase_if(arrays, [](const Array& array) { return !array.problem.empty() || !isNumeric(array.type); });
    for (Array& array : arrays) {
        if (batch == 0 || array.shape.empty() || array.shape[0] % batch != 0) continue;
        const int64_t perSample = array.shape[0] / batch;  // more than 1 where the batch is merged with the tokens
        array.shape[0] = rows * perSample;
        array.rows = [all = array.rows, start = firstRow * perSample](int64_t first, int64_t count) {
            return all(start + first, count);
        };
    }
    return arrays;
}

std::vector<DumpedFeed> feedsOfDump(const std::vector<DumpedRun>& dump, const Model& model, const Samples& samples,
                                    const Progress& progress) {
    require(!model.inputs().empty(), "the model has no input");
    const Shape input = samples.read(0).front().shape();
    FeedFinder finder(model, samples, progress);
    std::vector<DumpedFeed> feeds;
    size_t place = 0;
    std::vector<DumpedFeed> strangers;  // whose input is in the dump, but not among the samples
    for (const DumpedRun& run : dump) {
        progress.stopIfCancelled();
        DumpedFeed feed{run};
        feed.batch = largerBatchOf(feed.open(), model, input);
        feed.rows = feed.batch > 0 ? input[0] : 1;
        for (; feed.firstRow < std::max<int64_t>(feed.batch, 1); feed.firstRow += feed.rows) {
            const std::vector<Fingerprint> inputs = finder.inputsAmong(feed.open());
            const std::optional<size_t> found = inputs.empty() ? std::nullopt : finder.find(inputs, place);
            feed.sample = found.value_or(place);
            ++place;
            if (feed.sample < samples.count) (found || inputs.empty() ? feeds : strangers).push_back(feed);
        }
    }
    if (feeds.empty()) {
        progress.warn(
            "the dump's inputs are none of the samples, so they are compared in their order; the two were "
            "made from other data, or preprocessed otherwise");
        feeds = strangers;
    }
    if (feeds.size() < place)
        progress.warn(
            formatted("only {} of the dump's {} runs have a counterpart among the samples", feeds.size(), place));
    return feeds;
}

std::unique_ptr<Run> dumpRun(std::string title, std::vector<DumpedFeed> feeds, Run& reference,
                             const Progress& progress) {
    auto run = std::make_unique<DumpRun>(std::move(feeds), reference, progress);
    run->title = std::move(title);
    return run;
}

}  // namespace ql

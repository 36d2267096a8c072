#include "core/compare/comparison.h"

#include <deque>

#include "core/compare/measures.h"
#include "core/model/labels.h"
#include "core/model/operators.h"
#include "core/support/names.h"
#include "kernels/device/device.h"

namespace ql {
namespace {

constexpr double kSameDecibels = 80;

std::vector<std::string> unmatchedIn(const Run& run, const std::vector<Match>& matches, TensorId Match::* side) {
    const Model& model = *run.model;
    IdVector<TensorId, bool> isCovered(model.values.size());
    for (const Match& match : matches) isCovered[match.*side] = true;
    // A tensor that is only a conversion (Q, DQ, Cast or Identity) to or from a matched tensor is not worth listing.
    const std::vector<NodeId> nodes = liveNodes(model);
    const auto spread = [&](NodeId id) {
        if (!onlyConverts(model, model[id]) || !model[id].output().valid()) return;
        if (!isCovered[model[id].input(0)] && !isCovered[model[id].output()]) return;
        isCovered[model[id].input(0)] = true;
        for (const TensorId output : model[id].outputs)
            if (output.valid()) isCovered[output] = true;
    };
    std::for_each(nodes.rbegin(), nodes.rend(), spread);
    std::ranges::for_each(nodes, spread);
    const auto labels = tensorLabels(model);
    std::vector<std::string> names;
    for (const TensorId id : run.tensors)
        if (!isCovered[id]) names.push_back(labels[id]);
    return names;
}

std::optional<double> clippedFraction(const Statistics& values, const std::optional<Quantizer>& quantizer) {
    return values.count > 0 && quantizer ? std::optional(costOf(values, *quantizer).clipped) : std::nullopt;
}

IdVector<TensorId, bool> tensorsAfterLayers(const Model& model) {
    IdVector<TensorId, bool> follows(model.values.size());
    for (const NodeId id : liveNodes(model)) {
        const bool isAfter = isConvOrMatMul(model[id]) || std::ranges::any_of(model[id].inputs, [&](TensorId input) {
                                 return input.valid() && follows[input];
                             });
        for (const TensorId output : model[id].outputs)
            if (output.valid()) follows[output] = isAfter;
    }
    return follows;
}

bool diverges(const TensorComparison& row) {
    if (row.isWeight) return false;
    return row.accumulated.count > 0
               ? row.accumulated.sqnr() < kSameDecibels
               : row.breaks() || (row.distances && row.distances->jensenShannon > kSameDistribution);
}

class Comparer {
public:
    Comparer(Run& first, Run& second, const Engine& engine, const CompareOptions& options, const Progress& progress)
        : first_(first),
          second_(second),
          model_(*first.model),
          options_(options),
          progress_(progress),
          scorer_(model_, options.outputs),
          channelsFirst_(channelsFirstTensors(model_)),
          result_{.firstTitle = first.title,
                  .secondTitle = second.title,
                  .firstFeeds = first.feeds,
                  .secondFeeds = second.feeds} {
        std::vector<Match> matches = pairTensors(engine);
        std::vector<TensorId> mine(matches.size());
        std::vector<TensorId> theirs(matches.size());
        std::ranges::transform(matches, mine.begin(), &Match::first);
        std::ranges::transform(matches, theirs.begin(), &Match::second);
        first.prepare(mine, false);
        second.prepare(theirs, true);
        addRows(matches);
        for (const TensorId id : model_.outputs())
            if (isFloat(model_.typeOf(id)) && result_.rows[id] < 0 && globMatches(options.outputs, model_[id].name))
                result_.unmatchedOutputs.push_back(model_[id].name);
        if (first.plan() == nullptr || second.plan() == nullptr) return;
        for (TensorComparison& row : compareWeights(*first.plan(), *second.plan(), matches, engine, progress)) {
            if (result_.rows.has(row.id)) result_.rows[row.id] = static_cast<int>(result_.tensors.size());
            result_.tensors.push_back(std::move(row));
        }
    }

    Comparison run() {
        std::vector<bool> firstDone(first_.feeds, first_.records != nullptr);
        std::vector<bool> secondDone(second_.feeds, second_.records != nullptr);
        result_.hasSameSamples = haveSameSamples();
        const auto pairs = pairFeeds();
        for (const auto& [mine, theirs] : pairs) {
            progress_.report("Comparing", result_.equalFeeds, pairs.size());
            compareFeed(mine, theirs);
            firstDone[mine] = secondDone[theirs] = true;
            if (!options_.wantsPartial || !options_.wantsPartial()) continue;
            accumulator_.collect();
            options_.partial(finished(result_));
        }
        for (const auto& [run, done] : {std::pair(&first_, &firstDone), {&second_, &secondDone}}) {
            for (size_t feed = 0; feed < run->feeds; ++feed) {
                if ((*done)[feed]) continue;
                progress_.report("Running", feed, run->feeds);
                const auto record = [&](TensorId id, const Tensor& value) { recordValue(*run, id, value); };
                const auto round = [&](TensorId id, const Tensor& before, const Tensor&) {
                    recordUnrounded(id, before);
                };
                run->replay(feed, {record, round}, progress_);
                accumulator_.endFeed();
            }
        }
        accumulator_.collect();
        result_.isComplete = true;
        return finished(std::move(result_));
    }

private:
    std::vector<Match> pairTensors(const Engine& engine) {
        std::vector<Match> matches;
        if (first_.model == second_.model) {
            std::vector<TensorId> both;
            std::ranges::set_intersection(first_.tensors, second_.tensors, std::back_inserter(both));
            for (const TensorId id : both)
                matches.push_back(
                    {id, id, second_.pairings.contains(id) ? second_.pairings.at(id).by : MatchedBy::Name});
        } else {
            first_.undoExportedRescaling();
            second_.undoExportedRescaling();
            matches = matchActivations(model_, first_.tensors, *second_.model, second_.tensors, engine);
        }
        require(!matches.empty(), "{} and {} have no tensor in common", first_.title, second_.title);
        result_.onlyInFirst = unmatchedIn(first_, matches, &Match::first);
        result_.onlyInSecond =
            second_.pairings.empty() ? unmatchedIn(second_, matches, &Match::second) : second_.unpaired;
        IdVector<NodeId, int> depth(model_.nodes.size());
        for (int place = 0; const NodeId id : liveNodes(model_)) depth[id] = ++place;
        std::ranges::stable_sort(matches, {}, [&](const Match& match) {
            const NodeId producerId = model_[match.first].producer.valid() ? model_[match.first].producer
                                                                           : model_[model_[match.first].graph].owner;
            return producerId.valid() ? depth[producerId] : 0;
        });
        return matches;
    }

    void addRows(const std::vector<Match>& matches) {
        const auto labels = tensorLabels(model_);
        auto otherLabels = tensorLabels(*second_.model);
        for (const auto& [id, pairing] : second_.pairings) otherLabels[id] = pairing.name;
        result_.rows.assign(model_.values.size(), -1);
        secondRows_.assign(second_.model->values.size(), -1);
        const IdVector<TensorId, bool> followsLayer = tensorsAfterLayers(model_);
        for (const Match& match : matches) {
            const NodeId producerId = model_[match.first].producer;
            result_.rows[match.first] = secondRows_[match.second] = static_cast<int>(result_.tensors.size());
            TensorComparison& row =
                result_.tensors.emplace_back(match.first, labels[match.first], otherLabels[match.second],
                                             producerId.valid() ? model_[producerId].op : "input", match.by);
            row.followsLayer = followsLayer[match.first];
            if (producerId.valid() && isConvOrMatMul(model_[producerId])) row.operands = model_[producerId].inputs;
            if (first_.records) row.first = first_.records->tensors[match.first];
            if (second_.records) row.second = second_.records->tensors[match.second];
            quantizers_.push_back(second_.quantizerOf(match.second));
            const Plan* plan = options_.ranges != nullptr ? options_.ranges : second_.plan();
            const TensorId id = options_.ranges != nullptr ? match.first : match.second;
            if (plan != nullptr && plan->toSource.contains(id) && !quantizers_.back() &&
                plan->toSource.at(id).quantizer)
                rescaled_[result_.rows[match.first]] = {plan->toSource.at(id), {}};
        }
    }

    bool haveSameSamples() const {
        if (options_.haveEqualFeeds) return true;
        if (first_.feeds != second_.feeds) return false;
        std::multiset<std::string> hashes;
        for (size_t feed = 0; feed < first_.feeds; ++feed) {
            progress_.stopIfCancelled();
            hashes.insert(first_.hashOf(feed));
        }
        for (size_t feed = 0; feed < second_.feeds; ++feed)
            if (hashes.extract(second_.hashOf(feed)).empty()) return false;
        return true;
    }

    std::optional<Bounds> boundsOf(const TensorComparison& row) const {
        const NodeId producerId = model_[row.id].producer;
        return producerId.valid() ? clipBounds(model_, model_[producerId]) : std::nullopt;
    }

    void recordUnrounded(TensorId id, const Tensor& before) {
        const int row = secondRows_[id];
        if (rescaled_.contains(row)) return recordRescaled(row, before);
        if (!result_.hasSameSamples)
            accumulator_.summarize(unrounded_[row], withinBounds(before, boundsOf(result_.tensors[row])));
    }

    void recordRescaled(int row, const Tensor& value) {
        auto& [tensor, values] = rescaled_.at(row);
        accumulator_.summarize(values, tensor.fromSource(value));
    }

    std::optional<double> clippedOnOtherSamples(const TensorComparison& row, int index) const {
        if (quantizers_[index])
            return unrounded_.contains(index) ? clippedFraction(unrounded_.at(index), quantizers_[index])
                                              : std::nullopt;
        return options_.ranges != nullptr && options_.ranges->quantizers.contains(row.id)
                   ? clippedFraction(row.second.statistics, options_.ranges->quantizers.at(row.id))
                   : std::nullopt;
    }

    /// Returns the index in the first run and in the second of each feed that both have, with values on both sides.
    std::vector<std::pair<size_t, size_t>> pairFeeds() const {
        std::vector<std::pair<size_t, size_t>> pairs;
        std::multimap<std::string, size_t> offers;
        for (size_t feed = 0; feed < second_.feeds; ++feed) {
            progress_.stopIfCancelled();
            if (options_.haveEqualFeeds) pairs.emplace_back(feed, feed);
            if (!options_.haveEqualFeeds && second_.hasValues(feed)) offers.emplace(second_.hashOf(feed), feed);
        }
        for (size_t feed = 0; feed < first_.feeds && !offers.empty(); ++feed) {
            progress_.stopIfCancelled();
            if (!first_.hasValues(feed)) continue;
            if (auto offer = offers.extract(first_.hashOf(feed))) pairs.emplace_back(feed, offer.mapped());
        }
        return pairs;
    }

    /// Adds a value to its run's statistics, unless the run already has records, and returns the tensor's row.
    TensorComparison& recordValue(const Run& run, TensorId id, const Tensor& value) {
        const bool isFirst = &run == &first_;
        TensorComparison& row = result_.tensors[isFirst ? result_.rows[id] : secondRows_[id]];
        if (!isFirst && options_.ranges != nullptr && rescaled_.contains(secondRows_[id]))
            recordRescaled(secondRows_[id], value);
        if (!run.records) addToRecord(isFirst ? row.first : row.second, value, channelsFirst_[row.id], accumulator_);
        return row;
    }

    void compareFeed(size_t mine, size_t theirs) {
        std::map<TensorId, std::deque<Tensor>> references;  // queued, as a loop body yields a tensor many times
        const size_t outputCount = model_.outputs().size();
        std::vector<Tensor> outputs(2 * outputCount);  // the first run's outputs, then the second's
        const auto hold = [&](TensorId id, const Tensor& value) {
            references[recordValue(first_, id, value).id].push_back(value);
        };
        const auto compare = [&](TensorId id, const Tensor& value) {
            TensorComparison& row = recordValue(second_, id, value);
            std::deque<Tensor>& waiting = references[row.id];
            if (waiting.empty()) return;
            const Tensor reference = std::move(waiting.front());
            waiting.pop_front();
            addError(row, reference, value, channelsFirst_[row.id], accumulator_);
            if (const DType type = second_.storedTypeOf(id); isHalf(type) && type != first_.storedTypeOf(row.id))
                accumulator_.compare(row.local, reference, reference.to(type));
            for (size_t i = 0; i < outputCount; ++i)
                if (model_.outputs()[i] == row.id)
                    std::tie(outputs[i], outputs[outputCount + i]) = std::pair(reference, value);
        };
        const auto round = [&](TensorId id, const Tensor& before, const Tensor& after) {
            TensorComparison& row = result_.tensors[secondRows_[id]];
            addRounding(row, before, after, boundsOf(row), accumulator_);
            recordUnrounded(id, before);
        };
        const auto shapeOf = [&](TensorId id) {
            const std::deque<Tensor>& waiting = references[result_.tensors[secondRows_[id]].id];
            return waiting.empty() ? Shape() : waiting.front().shape();
        };
        first_.replay(mine, {hold}, progress_);
        second_.replay(theirs, {compare, round, shapeOf}, progress_);
        accumulator_.endFeed();
        std::vector<Tensor> expected = fetchTogether(std::move(outputs));
        const std::vector<Tensor> got(expected.begin() + std::ssize(model_.outputs()), expected.end());
        expected.resize(outputCount);
        const Labels labels = first_.labelsOf    ? first_.labelsOf(mine)
                              : second_.labelsOf ? second_.labelsOf(theirs)
                                                 : Labels();
        if (result_.unmatchedOutputs.empty())
            scorer_.add(result_.score, mine, scorer_.readsInputs() ? first_.inputsOf(mine) : Feed(), expected, got,
                        labels);
        ++result_.equalFeeds;
    }

    /// Returns the second run's quantization step for a row, or 0 if it is unknown. If a rescaled tensor has a step for
    /// each channel, the largest is returned.
    double stepOf(int row) const {
        if (quantizers_[row]) return quantizers_[row]->scale;
        const auto found = rescaled_.find(row);
        if (found == rescaled_.end() || options_.ranges != nullptr) return 0;
        const RescaledTensor& tensor = found->second.first;
        return tensor.quantizer ? tensor.quantizer->scale * std::ranges::max(tensor.scale.values<float>()) : 0;
    }

    Comparison finished(Comparison comparison) const {
        constexpr size_t kWorstShown = 10;
        for (int i = 0; i < std::ssize(quantizers_); ++i) {
            TensorComparison& row = comparison.tensors[i];
            addDistances(row, stepOf(i));
            row.quantizer = quantizers_[i];
            if (row.quantizer) row.range = row.quantizer->span();
            if (rescaled_.contains(i) && options_.ranges == nullptr) row.range = spanOf(rescaled_.at(i).first);
            row.clipped =
                comparison.hasSameSamples ? clippedOnSameSamples(row, quantizers_[i]) : clippedOnOtherSamples(row, i);
            if (const auto found = rescaled_.find(i); found != rescaled_.end())
                row.clipped = clippedFraction(found->second.second, found->second.first.quantizer);
        }
        std::vector<std::pair<size_t, double>> feeds;
        feeds.reserve(comparison.score.feeds());
        for (const FeedScore& feed : comparison.score.byFeed) feeds.emplace_back(feed.index, feed.decibels);
        std::ranges::stable_sort(feeds, {}, &std::pair<size_t, double>::second);
        for (const auto& [feed, sqnr] : std::span(feeds).first(std::min(kWorstShown, feeds.size())))
            if (sqnr != HUGE_VAL) comparison.worstFeeds.emplace_back(first_.describe(feed), sqnr);
        return comparison;
    }

    Run& first_;
    Run& second_;
    const Model& model_;
    const CompareOptions& options_;
    const Progress& progress_;
    Scorer scorer_;
    IdVector<TensorId, bool> channelsFirst_;
    IdVector<TensorId, int> secondRows_;
    /// The second run's quantizer for each activation's row.
    std::vector<std::optional<Quantizer>> quantizers_;
    /// By row: statistics of the inputs of the second run's Q nodes. Gathered only if the runs' samples differ.
    std::map<int, Statistics> unrounded_;
    /// By row: how a tensor was rescaled, and statistics of its rescaled values before rounding.
    std::map<int, std::pair<RescaledTensor, Statistics>> rescaled_;
    Comparison result_;
    Accumulator accumulator_;  // writes into `unrounded_`, `rescaled_` and `result_`
};

/// Returns the lowest SQNR among the activations that a layer multiplies, or nothing if none of them was compared.
std::optional<double> lowestOperandSqnr(const Comparison& comparison, const TensorComparison& row) {
    std::optional<double> lowest;
    for (const TensorId id : row.operands)
        if (const TensorComparison* operand = comparison.find(id);
            operand != nullptr && !operand->isWeight && operand->accumulated.count > 0)
            lowest = std::min(lowest.value_or(kSameDecibels), operand->accumulated.sqnr());
    return lowest;
}

}  // namespace

bool TensorComparison::breaks() const {
    return (second.statistics.nans > 0 && first.statistics.nans == 0) ||
           (second.statistics.infs > 0 && first.statistics.infs == 0);
}

const TensorComparison* Comparison::firstDivergence() const {
    const auto found = std::ranges::find_if(tensors, diverges);
    return found != tensors.end() ? &*found : nullptr;
}

const TensorComparison* Comparison::firstDivergentLayer() const {
    const auto found =
        std::ranges::find_if(tensors, [](const TensorComparison& row) { return row.followsLayer && diverges(row); });
    return found != tensors.end() ? &*found : nullptr;
}

const TensorComparison* Comparison::mostDivergentLayer() const {
    const auto distanceOf = [](const TensorComparison& row) {
        return !row.followsLayer || !row.distances ? 0 : row.distances->jensenShannon;
    };
    const auto found = std::ranges::max_element(tensors, {}, distanceOf);
    return found != tensors.end() && distanceOf(*found) > 0 ? &*found : nullptr;
}

const TensorComparison* Comparison::steepestDrop() const {
    const TensorComparison* steepest = nullptr;
    double lowest = kSameDecibels;
    double greatestDrop = 0;
    bool hasLayers = false;  // among the rows so far
    for (const TensorComparison& row : tensors) {
        if (row.isWeight || row.accumulated.count == 0) continue;
        const double sqnr = std::max(row.accumulated.sqnr(), -kSameDecibels);
        // A run in a lower precision loses that precision's own SQNR in its first layer, which is no fault.
        constexpr double kUsualRounding = 30;
        // A layer is set against its own inputs, since an earlier dip may have healed, as when a Relu removes the
        // negative values that were clipped. Other nodes are not, since a mask that is added inflates their input's
        // SQNR.
        const double before = lowestOperandSqnr(*this, row).value_or(lowest);
        const double drop = (hasLayers ? before : std::min(before, kUsualRounding)) - sqnr;
        if (sqnr < lowest && (steepest == nullptr || drop > greatestDrop)) {
            steepest = &row;
            greatestDrop = drop;
        }
        lowest = std::min(lowest, sqnr);
        hasLayers = hasLayers || row.followsLayer;
    }
    return steepest;
}

const TensorComparison* Comparison::firstNotFinite() const {
    auto found = std::ranges::find_if(tensors, &TensorComparison::breaks);
    if (found == tensors.end())
        found = std::ranges::find_if(tensors, [](const TensorComparison& row) {
            return row.first.statistics.nans + row.first.statistics.infs > 0;
        });
    return found != tensors.end() ? &*found : nullptr;
}

Comparison compareRuns(Run& first, Run& second, const Engine& engine, const CompareOptions& options,
                       const Progress& progress) {
    return Comparer(first, second, engine, options, progress).run();
}

}  // namespace ql

// A classifier whose pictures are scaled as they were in training gives confident predictions that differ from picture
// to picture. The KL divergence of a prediction from the mean prediction measures both, as in the Inception score. Two
// scalings are compared picture by picture, with a sign test.
//
// The best preset must beat every other preset. It must also beat nearby scalings that are not presets, because the
// true scaling may not be a preset, and because some models simply grow more confident as their input values grow.
#include "core/samples/preset_trial.h"

#include <cmath>
#include <numeric>

#include "core/engine/session.h"
#include "core/samples/picture_input.h"
#include "core/samples/raw_samples.h"
#include "core/task/class_scores.h"
#include "kernels/movement.h"
#include "kernels/rows.h"

namespace ql {
namespace {

constexpr size_t kFirstRound = 32;     // pictures in the first round; each later round doubles the number
constexpr size_t kMostPictures = 128;  // kFirstRound times a power of two
constexpr double kClearLead = 3;       // the lead needed to win, in standard deviations of the sign test
// The winner's mean score must reach this fraction of the highest possible, log(min(classes, pictures)).
constexpr double kLeastShare = 0.6;

struct Candidate {
    std::string_view preset;
    Preprocessing steps;
    bool swapsChannels = false;
    std::vector<std::vector<float>> answers;  // the class probabilities for each picture that has been run
};

std::vector<float> probabilitiesOf(const Tensor& scores) {
    const Tensor row = scores.to(DType::Float32);
    std::vector<float> values = row.values<float>();
    if (std::ranges::min(values) >= 0 && std::abs(std::accumulate(values.begin(), values.end(), 0.0) - 1) < 1e-2)
        return values;
    return softmaxRows(row, row.size(), false).values<float>();
}

class Trial {
public:
    Trial(const Model& model, const FileList& files, const Preprocessing& steps, const Progress& progress)
        : model_(model), files_(files), input_(model, steps), progress_(progress), session_(model, Engine()) {
        // Spread each round over all the files, since neighbouring files are often of one class.
        const std::vector<size_t> drawn = drawStratified(files.size(), {}, kMostPictures);
        for (size_t count = kFirstRound; count <= kMostPictures; count *= 2)
            for (const size_t place : drawStratified(drawn.size(), {}, count))
                if (std::ranges::count(order_, drawn[place]) == 0) order_.push_back(drawn[place]);
    }

    /// Returns the candidate's score on each of the first `count` pictures: the KL divergence of that picture's
    /// prediction from the mean prediction. Runs the model on the pictures that have no prediction yet.
    std::vector<double> scores(Candidate& candidate, size_t count) {
        while (candidate.answers.size() < count) candidate.answers.push_back(answer(candidate));
        std::vector<double> mean(candidate.answers[0].size());
        for (size_t i = 0; i < count; ++i)
            for (size_t c = 0; c < mean.size(); ++c) mean[c] += candidate.answers[i][c] / static_cast<double>(count);
        std::vector<double> result(count);
        for (size_t i = 0; i < count; ++i)
            for (size_t c = 0; c < mean.size(); ++c)
                if (const double p = candidate.answers[i][c]; p > 0) result[i] += p * std::log(p / mean[c]);
        return result;
    }

    double meanScore(Candidate& candidate, size_t count = kFirstRound) {
        const std::vector<double> each = scores(candidate, count);
        return std::accumulate(each.begin(), each.end(), 0.0) / static_cast<double>(count);
    }

    /// Whether `first` wins the sign test against `second`. While it leads, but not clearly, more pictures are added.
    bool clearlyBeats(Candidate& first, Candidate& second) {
        for (size_t count = kFirstRound;; count = std::min(2 * count, order_.size())) {
            const std::vector<double> ours = scores(first, count);
            const std::vector<double> theirs = scores(second, count);
            double lead = 0;
            for (size_t i = 0; i < count; ++i) lead += ours[i] > theirs[i] ? 1 : -1;
            if (lead >= kClearLead * std::sqrt(count) && meanScore(first, count) > meanScore(second, count))
                return true;
            if (lead <= 0 || count == order_.size()) return false;
        }
    }

private:
    std::vector<float> answer(const Candidate& candidate) {
        const size_t index = candidate.answers.size();
        progress_.report("Trying the presets", index, order_.size());
        if (const std::string file = files_[order_[index]]; index == fitted_.size())
            fitted_.push_back(concerning(file, [&] { return input_.fit(readFile(file)); }));
        const Tensor picture =
            PictureInput(model_, candidate.steps)
                .normalize(candidate.swapsChannels ? take(fitted_[index], 2, {2, 1, 0}) : fitted_[index])
                .to(model_.typeOf(pictureInputOf(model_)));
        const std::vector<Tensor> outputs = session_.run(
            input_.feedOf(input_.hasBatchAxis() ? stack({picture}, 0) : picture), {}, {progress_.cancelled});
        const auto found = std::ranges::find(outputs, declaredClasses(model_), &Tensor::size);
        require(found != outputs.end(), "no output has the {} classes that the model declares",
                declaredClasses(model_));
        return probabilitiesOf(*found);
    }

    const Model& model_;
    const FileList& files_;
    PictureInput input_;
    const Progress& progress_;
    Session session_;
    std::vector<size_t> order_;   // the indices of the files, in the order in which they are tried
    std::vector<Tensor> fitted_;  // the pictures resized so far, in the same order
};

/// Returns variations of the winner's scaling: with twice and half the contrast, with red and blue swapped, and, if it
/// subtracts no mean, centred on 0.
std::vector<Candidate> neighboursOf(const Preprocessing& winner, bool hasColour) {
    std::vector<Candidate> neighbours;
    for (const double factor : {0.5, 2.0})
        for (double& deviation : neighbours.emplace_back(Candidate{.steps = winner}).steps.deviation)
            deviation *= factor;
    if (hasColour) neighbours.push_back({.steps = winner, .swapsChannels = true});
    if (winner.mean == std::vector{0.0})
        neighbours.emplace_back(Candidate{.steps = winner}).steps.mean = {127.5 * winner.scale};
    return neighbours;
}

}  // namespace

std::optional<std::string_view> inferPreset(const Model& model, const FileList& files, const Preprocessing& steps,
                                            const Progress& progress) {
    const PictureInput input(model, steps);
    const int64_t classes = declaredClasses(model);
    if (classes == 0 || files.size() < kFirstRound || input.steps().width == 0 || input.fixedBatch() > 1 ||
        input.channelCount() > 3)
        return std::nullopt;
    const bool hasColour = input.channelCount() == 3;
    std::vector<Candidate> candidates;
    for (const std::string_view name : kPresetNames) {
        const Preprocessing scaled = steps.withScalingOf(presetNamed(name));
        if ((hasColour || scaled.mean.size() == 1) && std::ranges::count(candidates, scaled, &Candidate::steps) == 0)
            candidates.push_back({name, scaled});
    }
    Trial trial(model, files, steps, progress);
    std::vector<double> means;
    means.reserve(candidates.size());
    for (Candidate& candidate : candidates) means.push_back(trial.meanScore(candidate));
    const auto best = std::ranges::max_element(means);
    if (!(*best >= kLeastShare * std::log(std::min<int64_t>(classes, kFirstRound)))) return std::nullopt;
    Candidate& winner = candidates[best - means.begin()];
    for (Candidate& rival : candidates)
        if (&rival != &winner && !trial.clearlyBeats(winner, rival)) return std::nullopt;
    for (Candidate& neighbour : neighboursOf(winner.steps, hasColour))
        if (!trial.clearlyBeats(winner, neighbour)) return std::nullopt;
    return winner.preset;
}

}  // namespace ql

#include "core/metrics/score.h"

#include <cmath>

#include "core/model/labels.h"
#include "core/support/names.h"
#include "core/task/class_scores.h"
#include "core/task/makers.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

std::optional<double> shareOf(uint64_t part, uint64_t whole) {
    return whole > 0 ? std::optional(static_cast<double>(part) / static_cast<double>(whole)) : std::nullopt;
}

Shape bestClasses(const Tensor& scores) { return rankAlong(scores, 1, 1, true).values<int64_t>(); }

/// Adds the top-1 agreement and accuracy of class scores of shape [samples, classes]. Rows in which the reference has
/// NaN are skipped.
void addClasses(Score& score, const Tensor& expected, const Tensor& got, const Labels& given) {
    const std::vector<int64_t>& labels = given.classes;
    const int64_t classes = expected.dim(1);
    const Shape wanted = bestClasses(expected);
    const Shape chosen = got.shape() == expected.shape() ? bestClasses(got) : Shape(wanted.size(), -1);
    const std::vector<float> references = expected.values<float>();
    const std::vector<float> values = got.values<float>();
    require(labels.empty() || labels.size() == wanted.size(), "the feed has {}, but the output has {}",
            countText(std::ssize(labels), "label"), countText(std::ssize(wanted), "row"));
    require(given.names == 0 || given.names == classes, "{}", ambiguousNames(given.names, classes));
    for (size_t row = 0; row < wanted.size(); ++row) {
        const auto isNan = [](float value) { return std::isnan(value); };
        if (std::ranges::any_of(std::span(references).subspan(row * classes, classes), isNan)) continue;
        const bool isNumber = chosen[row] >= 0 && !std::isnan(values[row * classes + chosen[row]]);
        ++score.rows;
        score.agreeing += isNumber && chosen[row] == wanted[row] ? 1 : 0;
        if (labels.empty()) continue;
        require(labels[row] < classes, "label {} is not one of the output's {} classes, which count from 0",
                labels[row], classes);
        const bool isRight = isNumber && chosen[row] == labels[row];
        ++score.labelled;
        score.right += isRight ? 1 : 0;
        score.rightInReference += wanted[row] == labels[row] ? 1 : 0;
    }
}

}  // namespace

Rank::Rank(const std::optional<Estimate>& custom, double quality) : decibels(quality) {
    if (custom) change = std::isnan(custom->value) ? -HUGE_VAL : std::min(custom->value - custom->reference, 0.0);
}

std::optional<size_t> Score::worstOutput() const {
    std::optional<size_t> worst;
    for (size_t i = 0; i < outputs.size(); ++i)
        if (outputs[i].count > 0 && (!worst || outputs[i].sqnr() < outputs[*worst].sqnr())) worst = i;
    return worst;
}

std::optional<double> Score::outputSqnr() const {
    const std::optional<size_t> worst = worstOutput();
    return worst ? std::optional(outputs[*worst].sqnr()) : std::nullopt;
}

std::optional<double> Score::cosine() const {
    const std::optional<size_t> worst = worstOutput();
    return worst ? std::optional(outputs[*worst].cosine()) : std::nullopt;
}

std::optional<double> Score::agreement() const { return shareOf(agreeing, rows); }
std::optional<double> Score::accuracy() const { return shareOf(right, labelled); }
std::optional<double> Score::referenceAccuracy() const { return shareOf(rightInReference, labelled); }

double Score::noise() const { return std::pow(10, -decibels(isOfTokens) / 10); }

double Score::decibels(bool ofDivergence) const {
    const std::optional<double> kl = ofDivergence ? divergence.kl() : std::nullopt;
    if (kl) return -10 * std::log10(*kl);
    double least = sound.clips > 0 ? sound.spectrumSqnr() : HUGE_VAL;
    for (size_t i = 0; i < outputs.size(); ++i)
        if (outputs[i].count > 0 && i != waveform) least = std::min(least, outputs[i].sqnr());
    return least;
}

void Score::merge(const Score& other) {
    divergence.merge(other.divergence);
    sound.merge(other.sound);
    if (other.waveform) waveform = other.waveform;
    isOfTokens = isOfTokens || other.isOfTokens;
    outputs.resize(std::max(outputs.size(), other.outputs.size()));
    for (size_t i = 0; i < other.outputs.size(); ++i) outputs[i].merge(other.outputs[i]);
    byFeed.insert(byFeed.end(), other.byFeed.begin(), other.byFeed.end());
    for (uint64_t Score::* count :
         {&Score::rows, &Score::agreeing, &Score::labelled, &Score::right, &Score::rightInReference})
        this->*count += other.*count;
}

std::string decibelText(double sqnr) {
    return std::isfinite(sqnr) ? formatted("{:.1f}", sqnr) + " dB" : sqnr > 0 ? "exact" : "broken";
}

std::string divergenceText(double kl) { return std::isfinite(kl) ? formatted("{:.3g}", kl) : "broken"; }

std::string leadingFigure(const Score& score) {
    return score.isOfTokens ? "KL " + divergenceText(score.noise()) : decibelText(score.decibels(false));
}

std::vector<std::string> scoreFigures(const Score& score) {
    // Never round up to 100%, so that it is shown only for a perfect result.
    const auto percent = [](double share) {
        return share == 1 ? "100%" : formatted("{:.1f}", std::min(100 * share, 99.9)) + "%";
    };
    std::vector<std::string> figures;
    if (const std::optional<Estimate>& custom = score.custom)
        figures.push_back(formatted("{} {} (was {})", custom->title(), custom->valueText(), custom->referenceText()));
    const Divergence& divergence = score.divergence;
    if (score.isOfTokens) {
        figures.push_back(leadingFigure(score));
        figures.push_back("top token agrees " + percent(score.agreement().value_or(0)));
        if (const std::optional<double> perplexity = divergence.perplexity())
            figures.push_back(
                formatted("perplexity {:.4g} (was {:.4g})", *perplexity, divergence.referencePerplexity().value_or(0)));
        return figures;
    }
    if (const SoundDistance& sound = score.sound; sound.clips > 0) {
        figures.push_back("spectrum " + decibelText(sound.spectrumSqnr()));
        figures.push_back("log-mel distance " +
                          (std::isfinite(sound.distance()) ? formatted("{:.2f}", sound.distance()) + " dB" : "broken"));
        const double growth =
            static_cast<double>(sound.length - sound.referenceLength) / static_cast<double>(sound.referenceLength);
        figures.push_back(sound.ofOtherLength == 0
                              ? "waveform " + decibelText(score.outputs[*score.waveform].sqnr())
                              : formatted("length differs in {} of {} ({:+.2f}% in all)", sound.ofOtherLength,
                                          countText(sound.clips, "clip"), 100 * growth));
        return figures;
    }
    if (const std::optional<double> sqnr = score.outputSqnr()) figures.push_back("output " + decibelText(*sqnr));
    if (const std::optional<double> agreement = score.agreement()) {
        figures.push_back("top-1 agrees " + percent(*agreement));
    } else if (const std::optional<double> cosine = score.cosine()) {
        figures.push_back("cosine " + formatted("{:.5f}", *cosine));
    }
    if (const std::optional<double> accuracy = score.accuracy())
        figures.push_back(
            formatted("accuracy {} (was {})", percent(*accuracy), percent(score.referenceAccuracy().value_or(0))));
    if (const std::optional<double> kl = divergence.kl()) figures.push_back("KL " + divergenceText(*kl));
    return figures;
}

std::string scoreSentence(const Score& score, std::string_view separator) {
    std::vector<std::string> parts = scoreFigures(score);
    parts.push_back("on " + countText(score.feeds(), "feed"));
    return joinText(parts, separator);
}

Scorer::Scorer(const Model& model, const std::string& glob) : roles_(model) {
    for (const TensorId id : model.outputs()) {
        outputs_.push_back(model[id]);
        counts_.push_back(globMatches(glob, model[id].name) && (glob != "*" || !roles_.isCache[counts_.size()]));
        rulesOutClasses_.push_back(rulesOutClasses(model, id));
        holdsSeparateScores_.push_back(holdsSeparateScores(model, id));
    }
    require(glob == "*" || std::ranges::count(counts_, true) > 0, "'{}' matches no output; these are: {}", glob,
            joinText(namesOf(model, model.outputs())));
}

void Scorer::add(Score& score, size_t index, const std::vector<Tensor>& feed, const std::vector<Tensor>& expected,
                 const std::vector<Tensor>& got, const Labels& labels) const {
    const bool hasLabels = !labels.classes.empty();
    Score ofFeed{.outputs = std::vector<Difference>(expected.size())};
    std::vector<size_t> counted;
    for (size_t i = 0; i < expected.size(); ++i) {
        if (!counts_[i] || !got[i].valid() || !isFloat(expected[i].type())) continue;
        if (i == roles_.logits) {
            ofFeed.divergence =
                tokenDivergence(roles_, feed, labels.annotations.predictsReply, expected[i], got[i], ofFeed.outputs[i]);
            std::tie(ofFeed.rows, ofFeed.agreeing, ofFeed.isOfTokens) =
                std::tuple(ofFeed.divergence.rows, ofFeed.divergence.agreeing, ofFeed.divergence.rows > 0);
            continue;
        }
        if (!ofFeed.waveform && holdsWaveform(outputs_[i], expected[i])) {
            ofFeed.waveform = i;
            ofFeed.sound.add(expected[i], got[i]);
            if (expected[i].shape() == got[i].shape()) ofFeed.outputs[i].add(expected[i], got[i]);
            continue;
        }
        ofFeed.outputs[i].add(expected[i], got[i]);
        counted.push_back(i);
    }
    const auto classes = std::ranges::find_if(counted, [&](size_t i) {
        return holdsClassScores(expected[i].shape()) && (!rulesOutClasses_[i] || (counted.size() == 1 && hasLabels));
    });
    if (classes != counted.end() && (counted.size() == 1 || hasLabels) && !ofFeed.isOfTokens) {
        addClasses(ofFeed, expected[*classes], got[*classes], labels);
        if (!holdsSeparateScores_[*classes]) ofFeed.divergence = classDivergence(expected[*classes], got[*classes]);
    }
    FeedScore& sums = ofFeed.byFeed.emplace_back(FeedScore{index, ofFeed.decibels(false), ofFeed.divergence.sum});
    for (size_t i = 0; i < ofFeed.outputs.size(); ++i)
        if (ofFeed.outputs[i].count > 0) sums.outputs[i] = {ofFeed.outputs[i].noise, ofFeed.outputs[i].signal};
    score.merge(ofFeed);
}

void Scorer::checkReference(const Score& score, const Progress& progress) const {
    for (size_t i = 0; i < score.outputs.size(); ++i) {
        const Difference& output = score.outputs[i];
        if (output.skipped == 0) continue;
        require(score.worstOutput().has_value(),
                "output '{}' is NaN or infinite throughout in the source model, so there is nothing to measure "
                "against; check the samples and their preprocessing",
                outputs_[i].name);
        progress.warn(
            formatted("output '{}' is NaN or infinite {} in the source model; those values do not count in any figure",
                      outputs_[i].name, output.count > 0 ? "in places" : "throughout"));
    }
}

}  // namespace ql

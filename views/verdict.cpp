#include "views/verdict.h"

#include "views/wording.h"

namespace ql {
namespace {

bool isQuantized(const Snapshot& snapshot) { return snapshot.plan() != nullptr && snapshot.plan()->changesAnything(); }

std::string changeOf(const std::string& measure, const std::string& before, const std::string& after) {
    return before == after ? formatted("leaves {} at {}", measure, after)
                           : formatted("takes {} from {} to {}", measure, before, after);
}

std::string effectOf(const Estimate& leading) {
    if (!std::isfinite(leading.value)) return "breaks the output";
    if (leading.name == "agreement") return formatted("gives FP32's answer {} of the time", leading.valueText());
    // The other measures compare with FP32 itself, which has no figure of its own in them.
    constexpr std::array<std::string_view, 5> kAbsolute{"custom", "top1", "wer", "map", "perplexity"};
    if (std::ranges::count(kAbsolute, leading.name) == 0)
        return formatted("has {} {}", leading.title(), leading.valueText());
    return changeOf(leading.title(), leading.referenceText(), leading.valueText());
}

std::string effectOf(const Score& score) {
    if (score.custom) return effectOf(*score.custom);
    if (!std::isfinite(score.noise())) return "breaks the output";
    if (score.isOfTokens)
        return formatted("picks FP32's token {} of the time ({})", percentText(score.agreement().value_or(0)),
                         leadingFigure(score));
    if (const std::optional<double> accuracy = score.accuracy())
        return effectOf(Estimate{"top1", 100 * score.referenceAccuracy().value_or(0), 100 * *accuracy});
    if (const std::optional<double> agreement = score.agreement())
        return effectOf(Estimate{"agreement", 100, 100 * *agreement});
    return score.noise() == 0 ? "gives FP32's output exactly" : "matches FP32's output to " + leadingFigure(score);
}

std::string qualityOf(const Snapshot& snapshot) {
    const Recipe& recipe = snapshot.recipe;
    const std::string subject = recipe.rules.empty() ? std::string(presetOf(recipe.base).title) : "This recipe";
    const Evaluation* evaluation = snapshot.currentEvaluation();
    const Score* score = snapshot.score.get();
    const bool isOfTokens = score != nullptr && score->isOfTokens && !snapshot.open->parts;
    const char* kind = snapshot.run && snapshot.run->records->isRandom ? "random sample" : "sample";
    if (evaluation != nullptr && !evaluation->estimates.empty() && (evaluation->isOfTestSet || !isOfTokens))
        return formatted("{} {} on {}", subject, effectOf(evaluation->estimates[0]),
                         countText(evaluation->samples, evaluation->isOfTestSet ? "test sample" : kind));
    if (score == nullptr)
        return subject + (snapshot.canMeasure() || snapshot.isRunning ? " is being measured"
                                                                      : " is not measured: run it on samples");
    if (snapshot.isScoreStale) return "The last recipe " + effectOf(*score);
    return formatted("{}{} {} on {}{}", subject,
                     snapshot.open->parts ? formatted(" in the {}", nameIn(kPartNames, recipe.data.part)) : "",
                     effectOf(*score), countText(score->feeds(), kind),
                     snapshot.plan()->isPending ? ", before recovery" : "");
}

std::string sizeOf(const Snapshot& snapshot) {
    const uint64_t before = snapshot.open->fileBytes;
    const std::string part =
        snapshot.open->parts ? formatted("{} ", nameIn(kPartNames, snapshot.recipe.data.part)) : "";
    if (!isQuantized(snapshot)) return part + byteText(snapshot.open->hasWeights ? before : snapshot.open->weightBytes);
    const uint64_t after = snapshot.outcome->fileBytes;
    const int64_t change =
        std::llround(100.0 * static_cast<double>(after) / static_cast<double>(std::max<uint64_t>(before, 1))) - 100;
    return formatted(
        "{}{}, {}", part, byteText(after),
        change == 0 ? "as before" : formatted("{}% {}", std::abs(change), change < 0 ? "smaller" : "larger"));
}

std::string speedOf(const Timing& timing) {
    const double ratio = timing.sourceMilliseconds / timing.milliseconds;
    constexpr double kNoise = 1.1;
    if (ratio < kNoise && 1 / ratio < kNoise) return formatted("about as fast in {}", titleOf(timing.runtime));
    return formatted("{:.1f}× as {} in {}", std::max(ratio, 1 / ratio), ratio > 1 ? "fast" : "slow",
                     titleOf(timing.runtime));
}

QString nextStepFor(const Snapshot& snapshot) {
    if (!snapshot.open->hasWeights) return "A capture without its model.";
    if (snapshot.records() != nullptr) return "Choose a precision for the model, or select nodes first.";
    if (snapshot.isRunning) return "Running…";
    return snapshot.feeds == 0 ? "Choose samples, then Run." : "Press Run.";
}

}  // namespace

QString verdictOn(const Snapshot& snapshot) {
    if (isQuantized(snapshot))
        return qt(formatted("{} · {}{}", qualityOf(snapshot), sizeOf(snapshot),
                            snapshot.timing ? " · " + speedOf(*snapshot.timing) : ""));
    const std::string run =
        snapshot.run ? formatted(" · ran on {}", countText(snapshot.run->records->feeds, "sample")) : "";
    return qt(formatted("FP32 · {}{} · ", sizeOf(snapshot), run)) + nextStepFor(snapshot);
}

QString detailsOn(const Snapshot& snapshot) {
    if (!isQuantized(snapshot)) return {};
    std::vector<std::string> lines;
    if (snapshot.score) {
        lines = scoreFigures(*snapshot.score);
        lines.push_back(formatted(
            "on {}{}{}", countText(snapshot.score->feeds(), "sample"),
            snapshot.open->parts ? formatted(", for the {} alone", nameIn(kPartNames, snapshot.recipe.data.part)) : "",
            snapshot.isScoreStale ? ", with the last recipe" : ""));
    }
    if (const UnseenChange* unseen = snapshot.unseenChange.get(); unseen != nullptr && unseen->interval)
        lines.push_back(formatted("unseen {}, on a quarter held out of calibration", unseen->text()));
    if (const Evaluation* test = snapshot.currentEvaluation();
        test != nullptr && test->isOfTestSet && !test->estimates.empty())
        lines.push_back(formatted("test set: {} {}", test->estimates[0].title(), test->estimates[0].valueText()));
    lines.push_back(formatted("file {} (was {}), of which weights {}", byteText(snapshot.outcome->fileBytes),
                              byteText(snapshot.open->fileBytes), byteText(snapshot.outcome->weightBytes)));
    for (size_t i = 0; const double share : snapshot.outcome->macShares)
        if (const auto precision = static_cast<Precision>(i++); share > 0)
            lines.push_back(
                formatted("{} of the MACs in {}", shareText(share).toStdString(), presetOf(precision).title));
    return qt(joinText(lines, "\n"));
}

QString timingOn(const Snapshot& snapshot) {
    const Timing* timing = snapshot.timing.get();
    if (timing == nullptr)
        return "The speed is measured on this CPU for ONNX Runtime and OpenVINO; for a large model, when an export is "
               "verified.";
    return QString("%1 for the first sample in %2 on this CPU (was %3)")
        .arg(millisecondsText(timing->milliseconds), qt(titleOf(timing->runtime)),
             millisecondsText(timing->sourceMilliseconds));
}

}  // namespace ql

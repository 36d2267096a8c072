#include "core/analysis/pair_evaluation.h"

#include "kernels/movement.h"
#include "kernels/timing.h"

namespace ql {
namespace {

struct Written {
    Feed links;
    Seq2Seq::Text text;
};

Written writeWith(const Seq2Seq& loop, const PairRunner& run, const Feed& sample, std::vector<double>& times,
                  const Progress& progress) {
    const Stopwatch watch;
    Written written{linksOf(loop.models(), run.encoder, sample)};
    written.text = loop.write(run.decoder, written.links, [&](const DecodingState&) { progress.stopIfCancelled(); });
    times.push_back(watch.milliseconds());
    return written;
}

/// Puts the logits of all steps where the decoder has them among its outputs.
std::vector<Tensor> asOutputs(const Roles& roles, const std::vector<Tensor>& logits) {
    std::vector<Tensor> outputs(roles.isCache.size());
    outputs[roles.logits.value_or(0)] = concat(logits, 1);
    return outputs;
}

}  // namespace

PairEvaluation evaluatePair(const Seq2Seq& loop, const PairRunner& reference, const PairRunner& other, Judging judging,
                            const Progress& progress) {
    require(!judging.metric,
            "an encoder and a decoder are judged by their texts, and your own metric gets one model's outputs; open "
            "that model's file");
    require(judging.measure == Measure::Auto || judging.measure == Measure::Words,
            "an encoder and a decoder are judged by the measure wer; for another, open one model's file");
    judging.outputs = "*";
    const Samples& samples = judging.samples;
    Evaluator evaluator(*loop.models().encoder, judging,
                        wordMetric([&](const Tensor& tokens) { return loop.textOf(tokens.values<int64_t>()); },
                                   formatted("each run writes its own text greedily{}",
                                             loop.detectsLanguage() ? ", in the language that it detects" : "")));
    const Scorer scorer(*loop.models().decoder, "*");
    PairEvaluation result;
    std::vector<double> referenceTimes, times;
    for (size_t index = 0; index < samples.count; ++index) {
        progress.report("Decoding", index, samples.count);
        const Feed sample = samples.read(index);
        concerning(samples.describe(index), [&] {
            const Written expected = writeWith(loop, reference, sample, referenceTimes, progress);
            const Written got = other.decoder ? writeWith(loop, other, sample, times, progress) : expected;
            const bool agrees = got.text.opening == expected.text.opening && got.text.tokens == expected.text.tokens;
            scorer.add(result.score, index, {}, asOutputs(loop.roles(), expected.text.logits),
                       asOutputs(loop.roles(),
                                 agrees ? got.text.logits : loop.follow(other.decoder, got.links, expected.text)));
            evaluator.add(index, sample, {Tensor::of(expected.text.tokens)}, {Tensor::of(got.text.tokens)});
        });
    }
    scorer.checkReference(result.score, progress);
    result.evaluation = evaluator.result({}, progress);
    result.referenceMilliseconds = medianOf(referenceTimes);
    result.milliseconds = medianOf(other.decoder ? times : referenceTimes);
    return result;
}

}  // namespace ql

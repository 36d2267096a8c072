// Judges an encoder and a decoder as a whole: each run writes its own text for each sample, as it would when deployed.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/task/seq2seq.h"

namespace ql {

struct PairEvaluation {
    /// The KL divergence at each token of the reference's texts, with the other run's own encoder and cache.
    Score score;
    Evaluation evaluation;
    /// The median time that the two models take for one sample.
    double milliseconds = 0, referenceMilliseconds = 0;
};

/// The judging's samples are the encoder's. If `other` has no functions, the reference's texts stand for its own.
PairEvaluation evaluatePair(const Seq2Seq& loop, const PairRunner& reference, const PairRunner& other, Judging judging,
                            const Progress& progress = {});

}  // namespace ql

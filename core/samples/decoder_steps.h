#pragma once

#include "core/engine/session.h"
#include "core/samples/samples.h"
#include "core/task/seq2seq.h"

namespace ql {

/// Makes feeds for a decoder by running the whole loop in FP32 on each of the encoder's samples, when it is first read.
///
/// A sample's first feed has its whole text without a cache. If the decoder has one, some steps of one token follow,
/// evenly spaced along the text, each with the cache that the loop had then. So both branches of a merged decoder run.
Samples decoderSteps(const Seq2Seq& loop, Samples sources, const Engine& engine);

}  // namespace ql

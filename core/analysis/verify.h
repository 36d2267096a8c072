// Verifies an exported model as it will be deployed: in a runtime on the CPU, with every optimisation on.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/deploy/kernels_used.h"
#include "core/deploy/layer_times.h"
#include "core/engine/session.h"
#include "core/samples/samples.h"
#include "core/task/seq2seq.h"

namespace ql {

struct Verification {
    Runtime runtime = Runtime::OnnxRuntime;
    std::string version;       // the runtime's version
    std::string genaiVersion;  // empty unless the models ran through onnxruntime-genai
    Score deployed;            // the export against the source model, both run in the runtime
    Score preview;             // the same comparison, with both run in Quantlens's engine
    Evaluation evaluation;     // the task-level metric, from the runs in the runtime
    uint64_t bytes = 0, sourceBytes = 0;
    double milliseconds = 0, sourceMilliseconds = 0;  // the median latencies for one feed
    bool widensFloat16 = false;  // the export has FP16 nodes, and the runtime computes them in FP32
    std::vector<KernelUsed> kernels;
    int64_t conversions = 0;  // the Q, DQ and Cast nodes on activations that remain after the runtime's fusion
    /// Each operator's fraction of the export's run time, the largest first.
    std::vector<std::pair<std::string, double>> timeByOperator;
    LayerTimes times;             // the export's time for each layer, on the first feed
    std::vector<TimeRow> layers;  // the same times, paired with the source model's

    bool isOfPair = false;  // the latencies are then for one sample's whole text, and `times` is empty

    int64_t integerKernels() const { return std::ranges::count(kernels, true, &KernelUsed::isInteger); }
    int64_t unknownKernels() const { return std::ranges::count(kernels, false, &KernelUsed::isKnown); }
    int64_t floatKernels() const { return std::ssize(kernels) - integerKernels() - unknownKernels(); }
    /// Returns the rows of a summary table, each a title and its text.
    std::vector<std::pair<std::string, std::string>> summary() const;
    /// Returns a sentence for each unexpected result: the runtime's accuracy differs from the preview's, or the export
    /// is no faster than the source model.
    std::vector<std::string> remarks() const;
};

/// Runs the file `exported` and the source model in the runtime and in Quantlens's engine, and compares their outputs,
/// sizes and times. Throws an ErrorKind::Unmet error if the runtime refuses to load the export.
Verification verify(const ModelPtr& source, const Path& exported, const Judging& given, const Engine& engine,
                    const RuntimeChoice& runtime, const Progress& progress = {});

/// Like verify(), for an encoder and a decoder, whose exports are in the folder `exported`. The judging's samples are
/// the encoder's. Sizes, times and kernels are those of both models together.
Verification verifyPair(const Seq2Seq& loop, const Path& exported, const Judging& judging, const Engine& engine,
                        const RuntimeChoice& runtime, const Progress& progress = {});

}  // namespace ql

// An export as it will be deployed: in a runtime on the CPU, with every optimisation on.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/deploy/kernels_used.h"
#include "core/deploy/layer_times.h"
#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

struct Verification {
    Runtime runtime = Runtime::OnnxRuntime;
    std::string version;
    Score deployed;         // the runtime's run of the export against its run of the source
    Score preview;          // the same two runs in Quantlens's engine
    Evaluation evaluation;  // in the runtime
    uint64_t bytes = 0, sourceBytes = 0;
    double milliseconds = 0, sourceMilliseconds = 0;  // the medians for one feed
    bool widensFloat16 = false;  // some node of the export is in it, and the runtime computes that in FP32
    std::vector<KernelUsed> kernels;
    int64_t conversions = 0;  // the Q, DQ and Cast nodes that fusion left on activations
    std::vector<std::pair<std::string, double>> timeByOperator;  // shares of the export's time, the greatest first
    LayerTimes times;                                            // of the export, on the first feed
    std::vector<TimeRow> layers;                                 // those beside the source's

    int64_t integerKernels() const { return std::ranges::count(kernels, true, &KernelUsed::isInteger); }
    int64_t unknownKernels() const { return std::ranges::count(kernels, false, &KernelUsed::isKnown); }
    int64_t floatKernels() const { return std::ssize(kernels) - integerKernels() - unknownKernels(); }
    /// Titles, and their figures.
    std::vector<std::pair<std::string, std::string>> summary() const;
    /// Sentences on what is amiss: a disagreement with the preview, or an export that is no faster.
    std::vector<std::string> remarks() const;
};

/// An export that the runtime refuses is an Unmet error.
Verification verify(const ModelPtr& source, const Path& exported, const Judging& given, const Engine& engine,
                    const RuntimeChoice& runtime, const Progress& progress = {});

}  // namespace ql

// An export as it will be deployed: in ONNX Runtime's CPU provider, with every optimisation on.
#pragma once

#include "core/analysis/evaluation.h"
#include "core/analysis/kernels_used.h"
#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

struct Verification {
    std::string runtime;    // its version
    Score deployed;         // ONNX Runtime's run of the export against its run of the source
    Score preview;          // likewise in Quantlens's engine
    Evaluation evaluation;  // in ONNX Runtime
    uint64_t bytes = 0, sourceBytes = 0;
    double milliseconds = 0, sourceMilliseconds = 0;  // the medians for one feed
    bool hasFloat16 = false;                          // some node of the export computes in it
    std::vector<KernelUsed> kernels;
    int64_t conversions = 0;  // the Q, DQ and Cast nodes that fusion left on activations
    std::vector<std::pair<std::string, double>> timeByOperator;  // shares of the export's time, the greatest first

    int64_t integerKernels() const { return std::ranges::count(kernels, true, &KernelUsed::isInteger); }
    /// Titles, and their figures.
    std::vector<std::pair<std::string, std::string>> summary() const;
    /// Sentences on what is amiss: a disagreement with the preview, or an export that is no faster.
    std::vector<std::string> remarks() const;
};

/// `library` is ONNX Runtime's; empty for the bundled one. An export that it refuses is an Unmet error.
Verification verify(const ModelPtr& source, const Path& exported, const Judging& judging, const Engine& engine,
                    const std::string& library, const Progress& progress = {});

}  // namespace ql

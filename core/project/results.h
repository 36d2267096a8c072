// What a project's jobs return. reports/ turns each of these into text and JSON.
#pragma once

#include "core/analysis/attempts.h"
#include "core/analysis/checked_export.h"
#include "core/analysis/generate.h"
#include "core/analysis/sensitivity.h"
#include "core/analysis/tune.h"
#include "core/capture/capture.h"

namespace ql {

/// A plan that may be pending, with what can be said of it without running it.
struct Outcome {
    Plan plan;
    std::vector<Finding> findings;
    uint64_t weightBytes = 0;
    uint64_t fileBytes = 0;  // of the export
    std::array<double, kPrecisionNames.size()> macShares{};
};

/// A finished plan, and the calibration that it was made from, which may be null.
struct Planned {
    Plan plan;
    std::shared_ptr<const Records> records;
};

/// A plan's outputs against those of FP32, on one set of samples.
struct Judged {
    Score score;
    Evaluation evaluation;
};

struct FeedsWritten {
    Path folder;
    size_t feeds = 0;
    std::vector<int64_t> labels;  // of every sample, if they have any
};

struct OutputsWritten {
    Planned planned;
    Path folder;
    std::vector<double> milliseconds;                 // of each feed
    std::optional<std::vector<StepProfile>> profile;  // summed over all feeds but the first, if there are several
    Model profiled;                                   // the graph that the profile's steps refer to
};

struct Captured {
    Planned planned;
    Capture capture;
    size_t tensors = 0;
    uint64_t bytes = 0;
};

struct Exported {
    uint64_t bytes() const { return check.bytes + (otherPart.empty() ? 0 : otherPart[0].bytes()); }
    bool isFit() const { return check.isFit && (otherPart.empty() || otherPart[0].isFit()); }

    Planned planned;
    Path file;  // or the folder
    std::vector<Finding> findings;
    std::optional<Judged> onSamples, onTestSet;
    CheckedExport check;
    std::vector<Exported> otherPart;   // one entry for a folder with an encoder and a decoder, and else none
    std::vector<std::string> leftOut;  // the files of the source's folder that the exported folder lacks
};

struct Tuned {
    Tuning tuning;
    Planned best;
    std::optional<Judged> onTestSet;
};

struct Generated {
    Generation generation;
    std::optional<Planned> planned;  // nothing if the recipe quantizes nothing
};

}  // namespace ql

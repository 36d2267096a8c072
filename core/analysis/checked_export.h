// Exporting as both fronts do it: the plan is measured, and its file is run in the target's runtime before it takes its
// place.
#pragma once

#include "core/analysis/plan_check.h"

namespace ql {

/// What an export is checked on: the samples; else the feeds whose values the capture has kept; else made-up inputs.
struct ExportEvidence {
    const Samples* samples = nullptr;
    Path capture;                         // that the records are from, if any
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for made-up inputs
};

struct CheckedExport : PlanCheck {
    uint64_t bytes = 0;
    std::string runtime;  // with its version, if the file ran in one
    bool isFit = true;    // neither the plan nor the check has a fatal problem
};

/// A file that is not fit is written all the same, for a closer look. One that the runtime refuses although it takes
/// the source is a fault of the quantizer: that is an error, and nothing is written.
CheckedExport exportAndCheck(const Plan& plan, const Path& path, Planner& planner, const ExportEvidence& evidence,
                             const Progress& progress = {});

}  // namespace ql

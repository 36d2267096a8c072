// The export that both the command line and the window use. It measures the plan's output, and runs the written file in
// the target's runtime before moving it to its final path.
#pragma once

#include "core/analysis/plan_check.h"
#include "core/quant/emit/export.h"

namespace ql {

/// The inputs on which an export can be checked. The check uses the first of these that exists: `samples`, the
/// planner's calibration samples, the feeds whose input values are stored in `capture`, and made-up inputs.
struct ExportEvidence {
    const Samples* samples = nullptr;
    Path capture;                         // the capture file that the planner's records came from, if any
    std::map<std::string, int64_t> dims;  // sizes of symbolic dimensions, for made-up inputs
};

struct CheckedExport : PlanCheck {
    uint64_t bytes = 0;
    std::string runtime;  // the runtime's name and version; empty unless the file was run in it
    bool isFit = true;    // true if neither the plan nor the check has a fatal problem
};

/// Writes the plan's model to the file and checks it. An export that is unfit to deploy is still written, so that the
/// user can inspect it. But if the runtime accepts the source model and refuses the export, the quantizer is at fault:
/// the function then throws, and writes nothing.
CheckedExport exportAndCheck(const Plan& plan, const ExportFile& file, Planner& planner, const ExportEvidence& evidence,
                             const Progress& progress = {});

}  // namespace ql

// Sections that several reports share.
#pragma once

#include "core/project/reports/report.h"
#include "core/project/results.h"

namespace ql {

Json scoreJson(const Score& score);

/// Adds what each node got, what recovery did, and what was left out.
void reportDecisions(const Planned& planned, Report& report);

void reportFindings(const std::vector<Finding>& findings, const Plan& plan, Report& report);
void reportFinding(const std::string& kind, const std::string& sentence, Report& report);

/// Adds the metrics, their set, the worst samples and the findings. `other` names what was compared with FP32.
void reportEvaluation(const Evaluation& evaluation, const std::string& other, Report& report);
void reportTestSet(const Judged& judged, Report& report);

}  // namespace ql

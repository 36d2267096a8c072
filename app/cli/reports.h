// Parts of a report that several commands give.
#pragma once

#include "app/cli/command.h"
#include "core/analysis/evaluation.h"
#include "core/quant/pipeline.h"

namespace ql::cli {

/// JSON has no infinity, so that is the text "inf" or "-inf".
Json numberJson(double number);
Json scoreJson(const Score& score);

/// The first few, and how many more there are.
std::string someOf(std::vector<std::string> names);

/// What each node got, what was left out, and the warnings.
void reportDecisions(const Plan& plan, const Records* records, const Progress& progress, Report& report);
void reportFindings(const Plan& plan, const Records* records, Report& report);
/// Adds one more to those.
void reportFinding(const std::string& kind, const std::string& sentence, Report& report);
/// The metrics, their set, the worst samples and the findings. `other` names what was set against FP32.
void reportEvaluation(const Evaluation& evaluation, const std::string& other, Report& report);
/// Sets the status to 1 if the output SQNR is below `least`, which is minus infinity if the user gave none.
void failBelow(double least, const Score& score, Report& report);
/// Adds the median to the JSON, and returns words for it.
std::string reportMedian(const std::vector<double>& milliseconds, Report& report);

}  // namespace ql::cli

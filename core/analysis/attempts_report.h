// Formats a history of attempts as text, as a table or as an HTML page.
#pragma once

#include "core/analysis/attempts.h"
#include "core/quant/recipe/changes.h"

namespace ql {

/// Describes every way in which the attempt's recipe differs from a default recipe for the same target.
std::string summaryOf(const Attempt& attempt, const Naming& naming = {});

/// Returns the cells of a table: a header row, then one row for each attempt. A star marks the best trade-offs among
/// the attempts that have this `basis`.
std::vector<std::vector<std::string>> historyRows(const History& history, const std::string& basis);

/// Returns a self-contained HTML page with a plot of quality against each cost, and the table of attempts. `model` is
/// the model's path, for the title. `grounds` is a sentence from describeEvidence().
std::string historyPage(const History& history, const std::string& basis, const std::string& model,
                        const std::string& grounds);

/// Returns a sentence that says on which samples the quality and the unseen figure are measured. `feeds` is the number
/// of calibration feeds.
std::string describeEvidence(const Recipe& recipe, size_t feeds);

}  // namespace ql

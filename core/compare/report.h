// Formats a comparison as a table, CSV, HTML or sentences.
#pragma once

#include "core/compare/comparison.h"

namespace ql {

/// Returns a header row, and then a row for each tensor. With `isExact`, numbers keep all their digits, and columns are
/// added for the tensor's kind, its name in the second run, and how it was matched.
std::vector<std::vector<std::string>> comparisonRows(const Comparison& comparison, bool isExact);
std::string comparisonCsv(const Comparison& comparison);
/// Returns a self-contained HTML page, with inline plots and no script. `accuracy` is HTML to put below the summary.
std::string comparisonHtml(const Comparison& comparison, const std::string& accuracy = {});

/// For runs on different samples, returns a sentence that names the first layer where the distributions diverge, and
/// the layer where they differ most. The result is empty if the runs have feeds in common.
std::string divergenceSentence(const Comparison& comparison);

/// Returns the sentences that sum a comparison up: the outputs' scores, how many feeds the figures are based on, and
/// the first divergence.
std::vector<std::string> comparisonSummary(const Comparison& comparison);

}  // namespace ql

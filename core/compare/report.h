// A comparison as text.
#pragma once

#include "core/compare/comparison.h"

namespace ql {

/// A header, then a row for each tensor. With `isExact`, numbers have all their digits.
std::vector<std::vector<std::string>> comparisonRows(const Comparison& comparison, bool isExact);
std::string comparisonCsv(const Comparison& comparison);
/// One file with its plots inside, and no script. `accuracy` is HTML that goes below the summary.
std::string comparisonHtml(const Comparison& comparison, const std::string& accuracy = {});

/// For runs on different samples: where along the depth they part. Empty for the same samples.
std::string partingSentence(const Comparison& comparison);

/// Sentences on the outputs, on what the figures rest on, and on the first divergence.
std::vector<std::string> comparisonSummary(const Comparison& comparison);

}  // namespace ql

// A history as text.
#pragma once

#include "core/analysis/attempts.h"
#include "core/quant/recipe/changes.h"

namespace ql {

/// All that sets the attempt apart from a new recipe for its target.
std::string summaryOf(const Attempt& attempt, const Naming& naming = {});

/// A header, and a row for each attempt. The best trade-offs on `basis` have a star.
std::vector<std::vector<std::string>> historyRows(const History& history, const std::string& basis);

/// One file, with quality plotted against each cost. `grounds` is a sentence on what the figures rest on.
std::string historyPage(const History& history, const std::string& basis, const std::string& model,
                        const std::string& grounds);

/// Says which samples the quality, and which the unseen figure, rest on.
std::string groundsOf(const Recipe& recipe, size_t feeds);

}  // namespace ql

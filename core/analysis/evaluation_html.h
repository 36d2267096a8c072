// Reports that can go to a reviewer as they are.
#pragma once

#include "core/analysis/verify.h"

namespace ql {

/// The figures, the findings, the worst samples and the recipe, as a part of a page. Either may be null. Files are
/// named without their folders.
std::string accuracyHtml(const Evaluation* evaluation, const Recipe* recipe);

/// Whole pages.
std::string evaluationPage(const Evaluation& evaluation, const Recipe& recipe);
std::string verificationPage(const Verification& result, const Path& exported, const Recipe* recipe);

}  // namespace ql

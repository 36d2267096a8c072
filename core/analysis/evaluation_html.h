// Self-contained HTML reports of an evaluation or a verification.
#pragma once

#include "core/analysis/verify.h"

namespace ql {

/// Returns an HTML fragment with the evaluation's figures, findings and worst samples, followed by the recipe. Either
/// argument may be null, which omits its part. Paths are reduced to file names, so that the report can be shared.
std::string accuracyHtml(const Evaluation* evaluation, const Recipe* recipe);

/// This function and verificationPage() return complete HTML pages.
std::string evaluationPage(const Evaluation& evaluation, const Recipe& recipe);
std::string verificationPage(const Verification& result, const Path& exported, const Recipe* recipe);

}  // namespace ql

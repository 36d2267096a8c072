// How a Document gets the user's Python code.
#include "app/gui/document.h"
#include "app/user_code/python_process.h"
#include "core/support/code_reference.h"

namespace ql {
namespace {

/// Puts the chosen code in place of whatever `source` names. If none is chosen, only code is removed. Returns whether
/// the source has changed.
bool replaceWith(Path& source, const Path& chosen) {
    return (!chosen.empty() || isScriptReference(source)) && std::exchange(source, chosen) != chosen;
}

}  // namespace

void Document::allowCode(const PythonCode& code) {
    project_.python = nativePath(code.python).string();
    const std::shared_ptr<UserCode> allowed = userCodeInProcessOf(project_.python);
    for (const Path& reference : code.references()) allowed->allow(reference);
    jobs_.dispose(std::exchange(project_.code, allowed));
}

bool Document::isAllowed(const PythonCode& code) const {
    return std::ranges::all_of(code.references(), [&](const Path& reference) {
        return reference.empty() || (project_.code && project_.code->isAllowed(reference));
    });
}

void Document::useCode(const PythonCode& code) {
    allowCode(code);
    Recipe& recipe = snapshot_.recipe;
    const bool wasAsking = unconfirmed_.has_value();
    SampleOptions options = std::exchange(unconfirmed_, std::nullopt).value_or(recipe.sampleOptions());
    const bool hadCode = isScriptReference(options.source) || isScriptReference(options.moreSamples);
    const bool hasNewSamples = replaceWith(options.source, code.samples);
    if (hasNewSamples) options = recipe.optionsFor(options.source);
    const bool hasNewMore = replaceWith(options.moreSamples, code.moreSamples);
    const bool hasNewTest = replaceWith(recipe.data.testSamples, code.testSamples);
    if (hasNewTest) {
        recipe.data.testLabels.clear();
        experiments_.forgetUnseen();
    }
    const bool hasNewMetric = replaceWith(recipe.task.userMetric, code.metric);
    if (hasNewMetric || !wasAsking) experiments_.forgetUserMetric();
    if (hasNewSamples || hasNewMore || hasNewTest || hasNewMetric) undo_.resetClean();
    snapshot_.sensitivity = nullptr;
    snapshot_.tuning = nullptr;
    outdate(Input::Run);
    if (!options.source.empty()) {
        const bool keepsRun = snapshot_.run && !hadCode && !hasNewSamples && !hasNewMore;
        return openSamples(options, !wasAsking, keepsRun);
    }
    recipe.setSamples(options);
    snapshot_.feeds = 0;
    project_.samples = project_.testSet = nullptr;
    setRun(hadCode ? nullptr : snapshot_.run);
}

}  // namespace ql

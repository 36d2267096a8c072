#pragma once

#include <QTextBrowser>

#include "core/analysis/evaluation.h"

namespace ql {

/// Samples as themselves, each with its label and its answers.
class SampleList : public QTextBrowser {
public:
    enum class Shows : uint8_t { Input, Loss };  // the tokens and FP32's answer; or the text and both answers

    SampleList(const QString& name, Shows shows);

    /// With `hasRecipe`, a list of inputs draws the recipe's boxes or mask too, beside FP32's.
    void present(const std::vector<AnsweredSample>& samples, bool hasRecipe = false);

private:
    QString htmlOf(const SampleView& exhibit, int side);

    Shows shows_;
    int pictures_ = 0;
};

}  // namespace ql

#pragma once

#include <QDialog>

#include "core/quant/recipe/recipe.h"

class QLabel;
class QLineEdit;

namespace ql {

/// The user's Python code for a project. Each path is FILE.py:NAME, or empty.
struct PythonCode {
    /// The code that the recipe names.
    static PythonCode in(const Recipe& recipe);
    std::array<Path, 4> references() const { return {metric, samples, moreSamples, testSamples}; }

    Path metric, samples, moreSamples, testSamples;
    QString python;  // the program that runs it; empty for the usual one
};

/// Asks which Python code gives the metric and the samples. Accepting it is the user's consent to run that code.
class PythonDialog : public QDialog {
    Q_OBJECT

public:
    /// With `isFromRecipe`, it asks whether code that a recipe has just named may run, and declining is the default.
    PythonDialog(const PythonCode& given, bool isFromRecipe, QWidget* parent);

    PythonCode code() const;

private:
    void check();

    std::array<QLineEdit*, 4> references_{};  // in the order of PythonCode::references()
    QLineEdit* python_;
    QLabel* problem_;
    QPushButton* accept_ = nullptr;
};

}  // namespace ql

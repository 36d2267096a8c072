#pragma once

#include "views/panel.h"

class QCheckBox;
class QLabel;
class QLineEdit;
class QSpinBox;
class QTextEdit;

namespace ql {

/// A language model's greedy continuation of a prompt, beside the recipe's.
class GeneratePanel : public Panel {
    Q_OBJECT

public:
    GeneratePanel();

signals:
    void generationWanted(const ql::GenerateOptions& options);

private:
    void refresh(Change change) override;
    void start();

    QLineEdit* prompt_;
    QCheckBox* chat_;
    QSpinBox* tokens_;
    QWidget* start_;
    QTextEdit *reference_, *quantized_;
    QLabel *summary_, *legend_;
};

}  // namespace ql

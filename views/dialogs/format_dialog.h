#pragma once

#include <QDialog>
#include "core/quant/recipe/recipe.h"

class QComboBox;
class QFormLayout;
class QLabel;

namespace ql {

/// Chooses a precision with its bits, block size and symmetry, for some nodes or for the whole model.
class FormatDialog : public QDialog {
public:
    /// `subject` names what the format is for. The recipe tells what its target takes, and what the defaults are.
    FormatDialog(const QString& subject, const Format& given, Recipe recipe, QWidget* parent);

    Format format() const;

private:
    void showFormat(const Format& format);
    void refresh();

    Recipe recipe_;
    QComboBox *precision_, *bits_, *block_, *symmetry_;
    QFormLayout* form_;
    QLabel* outcome_;
    QPushButton* accept_ = nullptr;
};

}  // namespace ql

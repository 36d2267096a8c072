#pragma once

#include <QDialog>

#include "views/background.h"
#include "views/snapshot.h"

class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;
class QSpinBox;

namespace ql {

/// How pictures become the model's input, with a preview of what the model will see.
class PreprocessingDialog : public QDialog {
public:
    PreprocessingDialog(ModelPtr model, std::vector<std::string> pictures, const Preprocessing& steps, QWidget* parent);

    /// Refuses a field that holds no number.
    Preprocessing steps() const;

private:
    QFormLayout* buildForm();
    void fill(const Preprocessing& steps);
    void preview();

    ModelPtr model_;
    std::vector<std::string> pictures_;
    QComboBox *preset_, *fit_, *filter_, *channels_, *order_;
    QSpinBox *width_, *height_, *pad_, *index_;
    QLineEdit *cropShare_, *scale_, *mean_, *deviation_;
    QLabel *picture_, *caption_;
    QPushButton* accept_;
    Background background_;
};

}  // namespace ql

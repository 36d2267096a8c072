#pragma once

#include <QDialog>

#include "core/model/dimensions.h"

class QCheckBox;
class QSpinBox;

namespace ql {

/// Asks for a size for each open dimension of the model's inputs.
class InputSizesDialog : public QDialog {
public:
    InputSizesDialog(const Model& model, const DimensionSizes& sizes, bool fixesExport, QWidget* parent);

    /// Without the dimensions that were left open.
    DimensionSizes sizes() const;
    bool fixesExport() const;

private:
    std::map<std::string, QSpinBox*> boxes_;
    QCheckBox* fixesExport_;
};

}  // namespace ql

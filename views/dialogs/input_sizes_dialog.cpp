#include "views/dialogs/input_sizes_dialog.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QSpinBox>

#include "views/controls.h"
#include "views/strings.h"

namespace ql {

InputSizesDialog::InputSizesDialog(const Model& model, const DimensionSizes& sizes, bool fixesExport, QWidget* parent)
    : QDialog(parent), fixesExport_(new QCheckBox("&Fix these sizes in the export")) {
    constexpr int kLargest = 1 << 24;
    setObjectName("inputSizes");
    setWindowTitle("Input Sizes");
    auto* form = new QFormLayout(this);
    form->addRow(plainLabel("Shapes, MACs and memory are shown at these sizes, until samples are run.", true));
    for (const auto& [name, input, axis] : openDimensionsOf(model)) {
        QSpinBox* box = boxes_[name] = countBox(0, kLargest, "open");
        box->setMinimum(-1);
        box->setValue(sizes.contains(name) ? static_cast<int>(sizes.at(name)) : -1);
        box->setObjectName(qt(name));
        form->addRow(plainLabel(qt(formatted("{}, axis {} ({})", model[input].name, axis, name))), box);
    }
    fixesExport_->setObjectName("fixesExport");
    fixesExport_->setChecked(fixesExport);
    form->addRow(fixesExport_);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    form->addRow(buttons);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

DimensionSizes InputSizesDialog::sizes() const {
    DimensionSizes chosen;
    for (const auto& [name, box] : boxes_)
        if (box->value() >= 0) chosen[name] = box->value();
    return chosen;
}

bool InputSizesDialog::fixesExport() const { return fixesExport_->isChecked(); }

}  // namespace ql

#include "views/dialogs/export_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include "views/wording.h"

namespace ql {
namespace {

QString countsOf(const Snapshot& snapshot) {
    QStringList parts;
    for (size_t i = 0; i < kPrecisionNames.size() && snapshot.lowered; ++i)
        if (const qint64 count = snapshot.lowered->countIn(static_cast<Precision>(i)); count > 0)
            parts << QString::number(count) + " " + precisionText(static_cast<Precision>(i));
    return parts.join(", ");
}

}  // namespace

ExportDialog::ExportDialog(const Snapshot& snapshot, const QString& suggestedPath, QWidget* parent)
    : QDialog(parent),
      snapshot_(snapshot),
      path_(new QLineEdit(suggestedPath)),
      target_(new QComboBox),
      weightBits_(new QComboBox),
      perChannel_(new QCheckBox("One scale for each output channel")),
      advice_(plainLabel({}, true)) {
    setWindowTitle("Export");
    setMinimumWidth(560);
    path_->setObjectName("exportPath");
    path_->selectAll();
    target_->addItems({"ONNX Runtime", "TensorRT", "Simulate 16 bits in FP32, for any CPU runtime"});
    target_->setCurrentIndex(static_cast<int>(snapshot.recipe.target));
    perChannel_->setChecked(snapshot.recipe.perChannel);
    weightBits_->addItems(
        {"The most bits that are safe on every x86 CPU", "8 bits, which can saturate on a CPU without VNNI", "7 bits"});
    weightBits_->setCurrentIndex(static_cast<int>(snapshot.recipe.weightBits));
    advice_->setForegroundRole(QPalette::PlaceholderText);
    auto* browse = new QPushButton("&Browse…");
    browse->setAutoDefault(false);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    accept_ = buttons->addButton("Export", QDialogButtonBox::AcceptRole);

    auto* file = new QHBoxLayout;
    file->addWidget(path_, 1);
    file->addWidget(browse);
    auto* form = new QFormLayout(this);
    form->addRow("File", file);
    form->addRow("&Target", target_);
    form->addRow("Nodes", plainLabel(countsOf(snapshot)));
    form->addRow("INT8 &weights", weightBits_);
    form->addRow("", perChannel_);
    for (QWidget* row : std::array<QWidget*, 2>{weightBits_, perChannel_})
        form->setRowVisible(
            row, snapshot.recipe.mentions(Precision::Int8) || snapshot.recipe.mentions(Precision::Int8Dynamic));
    form->addRow(advice_);
    form->addRow(buttons);
    accept_->setDefault(true);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(path_, &QLineEdit::textChanged, this, &ExportDialog::refresh);
    connect(target_, &QComboBox::currentIndexChanged, this, &ExportDialog::refresh);
    connect(browse, &QPushButton::clicked, this, [this] {
        const QString chosen = QFileDialog::getSaveFileName(this, "Export", path(), "ONNX models (*.onnx)", nullptr,
                                                            QFileDialog::DontConfirmOverwrite);
        if (!chosen.isEmpty()) path_->setText(chosen);
    });
    refresh();
}

QString ExportDialog::path() const { return path_->text().trimmed(); }

Recipe ExportDialog::recipe() const {
    Recipe chosen = snapshot_.recipe;
    chosen.target = static_cast<Target>(target_->currentIndex());
    chosen.perChannel = perChannel_->isChecked();
    chosen.weightBits = static_cast<WeightBits>(weightBits_->currentIndex());
    return chosen;
}

void ExportDialog::refresh() {
    const bool exists = QFileInfo(path()).isFile();
    accept_->setEnabled(!path().isEmpty());
    accept_->setText(exists ? "Replace" : "Export");
    QStringList advice;
    if (exists) advice << "This file exists, and will be replaced.";
    if (!snapshot_.lowered || !snapshot_.lowered->changesAnything())
        advice << "Every node is in FP32, so the export will be the same model.";
    if (recipe().target == Target::OnnxRuntime && snapshot_.recipe.mentions(Precision::Bf16))
        advice << "ONNX Runtime's CPU provider loads no BF16 arithmetic. To run the file on a CPU, choose Simulate.";
    advice_->setText(advice.join("\n"));
}

}  // namespace ql

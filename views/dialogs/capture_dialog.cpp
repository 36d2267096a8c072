#include "views/dialogs/capture_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QRadioButton>

#include "kernels/text.h"
#include "views/controls.h"
#include "views/strings.h"

namespace ql {

CaptureDialog::CaptureDialog(const QString& suggestedPath, size_t keptFeeds, QWidget* parent)
    : QDialog(parent), keptFeeds_(keptFeeds), path_(new QLineEdit(suggestedPath)) {
    setWindowTitle("Save Capture");
    setMinimumWidth(560);
    path_->setObjectName("outputPath");
    path_->selectAll();
    auto* form = new QFormLayout(this);
    form->addRow("File", withBrowser(path_, [this] {
                     return QFileDialog::getSaveFileName(this, windowTitle(), path(), "Captures (*.h5)", nullptr,
                                                         QFileDialog::DontConfirmOverwrite);
                 }));
    for (size_t i = 0; i < choices_.size(); ++i) {
        form->addRow(i == 0 ? "Keep" : "", choices_[i] = new QRadioButton);
        form->setRowVisible(choices_[i], i <= keptFeeds);
        choices_[i]->setObjectName(QString("keep%1").arg(i));
    }
    choices_[0]->setChecked(true);
    describe({"…", "…", "…"});
    QLabel* advice = plainLabel(
        "Statistics cover every sample, and are all that ranges and histograms need. With values, "
        "a capture also shows them, and gives an SQNR against another run.",
        true);
    advice->setForegroundRole(QPalette::PlaceholderText);
    form->addRow(advice);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* accept = buttons->addButton("Save", QDialogButtonBox::AcceptRole);
    form->addRow(buttons);
    accept->setDefault(true);
    const auto refresh = [this, accept] {
        accept->setEnabled(!path().isEmpty());
        accept->setText(QFileInfo(path()).isFile() ? "Replace" : "Save");
    };
    refresh();
    connect(path_, &QLineEdit::textChanged, this, refresh);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
}

void CaptureDialog::describe(const std::array<QString, 3>& sizes) {
    choices_[0]->setText("&Statistics alone: " + sizes[0]);
    choices_[1]->setText("Also the &first sample's values: " + sizes[1]);
    choices_[2]->setText(QString("Also the &values of %1 samples: %2").arg(keptFeeds_).arg(sizes[2]));
}

void CaptureDialog::showSizes(uint64_t bare, uint64_t whole) {
    const uint64_t each = (whole - std::min(bare, whole)) / std::max<size_t>(keptFeeds_, 1);
    describe({qt(byteText(bare)), qt((keptFeeds_ > 1 ? "about " : "") + byteText(bare + each)), qt(byteText(whole))});
}

QString CaptureDialog::path() const { return path_->text().trimmed(); }

size_t CaptureDialog::feedsToKeep() const {
    return choices_[0]->isChecked() ? 0 : choices_[1]->isChecked() ? 1 : keptFeeds_;
}

}  // namespace ql

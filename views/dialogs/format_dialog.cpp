#include "views/dialogs/format_dialog.h"
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>
#include "views/controls.h"
#include "views/strings.h"

namespace ql {

FormatDialog::FormatDialog(const QString& subject, const Format& given, Recipe recipe, QWidget* parent)
    : QDialog(parent),
      recipe_(std::move(recipe)),
      precision_(new QComboBox),
      bits_(new QComboBox),
      block_(new QComboBox),
      symmetry_(new QComboBox),
      form_(new QFormLayout(this)),
      outcome_(plainLabel({}, true)) {
    setObjectName("format");
    setWindowTitle("Format of " + subject);
    setMinimumWidth(420);
    for (const PrecisionPreset& each : kPrecisions) precision_->addItem(qt(each.title), qt(each.name));
    for (const FormatPreset& each : formatPresets())
        precision_->addItem(qt(Format::parse(each.name).title()), qt(each.name));
    for (QComboBox* box : {bits_, block_, symmetry_}) box->addItem("As usual", 0);
    for (const int bits : {8, 7}) bits_->addItem(QString("%1 bits").arg(bits), bits);
    for (const int64_t size : kBlockSizes)
        block_->addItem(QString("%1 weights share a scale").arg(size), static_cast<int>(size));
    symmetry_->addItem("Symmetric, without a zero point", static_cast<int>(Symmetry::Symmetric));
    symmetry_->addItem("Asymmetric, with a zero point", static_cast<int>(Symmetry::Asymmetric));
    for (const auto& [title, name, box] : {std::tuple("&Precision", "precision", precision_),
                                           {"&Weights", "bits", bits_},
                                           {"&Blocks", "block", block_},
                                           {"&Symmetry", "symmetry", symmetry_}}) {
        box->setObjectName(name);
        form_->addRow(title, box);
        connect(box, &QComboBox::currentIndexChanged, this, &FormatDialog::refresh);
    }
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    accept_ = buttons->button(QDialogButtonBox::Ok);
    outcome_->setObjectName("outcome");
    outcome_->setForegroundRole(QPalette::PlaceholderText);
    form_->addRow(outcome_);
    form_->addRow(buttons);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(precision_, &QComboBox::activated, this,
            [this] { showFormat(Format::parse(precision_->currentData().toString().toStdString())); });
    showFormat(given);
}

void FormatDialog::showFormat(const Format& format) {
    precision_->setCurrentIndex(static_cast<int>(format.precision));
    bits_->setCurrentIndex(bits_->findData(format.bits));
    block_->setCurrentIndex(block_->findData(static_cast<int>(format.block)));
    symmetry_->setCurrentIndex(symmetry_->findData(static_cast<int>(format.symmetry)));
    refresh();
}

Format FormatDialog::format() const {
    Format chosen = Format::parse(precision_->currentData().toString().toStdString()).precision;
    if (hasChoiceOfBits(chosen.precision)) chosen.bits = bits_->currentData().toInt();
    if (isWeightOnly(chosen.precision)) chosen.block = block_->currentData().toInt();
    if (hasIntegerWeights(chosen.precision)) chosen.symmetry = static_cast<Symmetry>(symmetry_->currentData().toInt());
    return chosen;
}

void FormatDialog::refresh() {
    const Format chosen = format();
    bits_->setEnabled(hasChoiceOfBits(chosen.precision));
    block_->setEnabled(isWeightOnly(chosen.precision));
    symmetry_->setEnabled(hasIntegerWeights(chosen.precision));
    try {
        const auto& refusals = recipe_.targetRules().refusals;
        if (refusals.contains(chosen.precision)) invalid("{}", refusals.at(chosen.precision));
        outcome_->setText(qt(formatted("For {}: {}.", recipe_.targetRules().title, recipe_.resolve(chosen).title())));
        accept_->setEnabled(true);
    } catch (const Error& error) {
        outcome_->setText(qt(error.what()) + ".");
        accept_->setEnabled(false);
    }
}

}  // namespace ql

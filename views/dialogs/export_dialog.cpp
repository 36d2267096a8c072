#include "views/dialogs/export_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QToolButton>

#include "core/project/folder_export.h"
#include "core/quant/recipe/edits.h"
#include "core/quant/targets/target.h"
#include "views/controls.h"
#include "views/dialogs/field_editor.h"
#include "views/wording.h"

namespace ql {
namespace {

QString countsOf(const Snapshot& snapshot) {
    if (!snapshot.outcome) return {};
    QStringList parts;
    for (size_t i = 0; i < kPrecisionNames.size(); ++i)
        if (const qint64 count = snapshot.plan()->countIn(static_cast<Precision>(i)); count > 0)
            parts << QString("%1 %2 (%3 of the MACs)")
                         .arg(count)
                         .arg(precisionText(static_cast<Precision>(i)), shareText(snapshot.outcome->macShares[i]));
    const qint64 leftOut = std::ranges::count_if(snapshot.plan()->decisions, &Decision::isLeftOut);
    return parts.join(", ") +
           (leftOut > 0 ? QString("\n%1 left out; the Note column of Layers says why.").arg(leftOut) : "");
}

}  // namespace

ExportDialog::ExportDialog(const Snapshot& snapshot, const QString& suggestedPath, Libraries libraries, QWidget* parent)
    : QDialog(parent),
      snapshot_(snapshot),
      libraries_(std::move(libraries)),
      path_(new QLineEdit(suggestedPath)),
      library_(new QLineEdit),
      target_(new QComboBox),
      runtime_(new QComboBox),
      strip_(new QCheckBox),
      verify_(new QCheckBox("Then measure its accuracy, speed and kernels in")),
      advice_(plainLabel({}, true)) {
    setWindowTitle("Export");
    setMinimumWidth(600);
    path_->setObjectName("outputPath");
    path_->selectAll();
    for (size_t i = 0; i < kTargetNames.size(); ++i) target_->addItem(qt(rulesOf(static_cast<Target>(i)).title));
    target_->setCurrentIndex(static_cast<int>(snapshot.recipe.target));
    const std::string& given = snapshot.recipe.stripPrefix;
    const QString prefix = qt(given.empty() || given == "auto" ? snapshot.open->wrapperPrefix : given);
    strip_->setText("Strip '" + QString(prefix).replace("&", "&&") + "' from the weights' names");
    strip_->setChecked(!given.empty());
    advice_->setForegroundRole(QPalette::PlaceholderText);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    accept_ = buttons->addButton("Export", QDialogButtonBox::AcceptRole);

    auto* form = new QFormLayout(this);
    const bool isFolder = QFileInfo(qt(snapshot.recipe.data.model)).isDir();
    form->addRow(isFolder ? "Folder" : "File", withBrowser(path_, [this, isFolder] {
                     if (isFolder) return QFileDialog::getExistingDirectory(this, "Export", path());
                     return QFileDialog::getSaveFileName(this, "Export", path(), "ONNX models (*.onnx)", nullptr,
                                                         QFileDialog::DontConfirmOverwrite);
                 }));
    form->addRow("&Target", target_);
    form->addRow("Nodes", plainLabel(countsOf(snapshot), true));
    addWeightRows(form);
    form->addRow("&Names", strip_);
    form->setRowVisible(strip_, !prefix.isEmpty());
    addVerifyRows(form);
    form->addRow(advice_);
    form->addRow(buttons);
    accept_->setDefault(true);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(path_, &QLineEdit::textChanged, this, &ExportDialog::refresh);
    connect(target_, &QComboBox::currentIndexChanged, this, [this] {
        dropRefusedChoices();
        runtime_->setCurrentIndex(static_cast<int>(runtimeFor(recipe().target)));
        refresh();
    });
    connect(runtime_, &QComboBox::currentIndexChanged, this, &ExportDialog::refresh);
    connect(verify_, &QCheckBox::toggled, this, &ExportDialog::refresh);
    refresh();
}

void ExportDialog::addWeightRows(QFormLayout* form) {
    for (const RecipeField& field : recipeFields()) {
        if (field.matters == nullptr) continue;
        fields_.emplace_back(&field, editorFor(field, snapshot_.recipe, [this] { refresh(); }));
        form->addRow(qt(field.title), fields_.back().second);
    }
}

void ExportDialog::addVerifyRows(QFormLayout* form) {
    verify_->setChecked(true);
    runtime_->setObjectName("runtime");
    runtime_->setAccessibleName("Runtime");
    library_->setObjectName("library");
    for (const std::string_view title : kRuntimeTitles) runtime_->addItem(qt(title));
    if (ModelFolder{snapshot_.recipe.data.model}.isForGenai()) runtime_->addItem(qt(kGenaiName));
    runtime_->setCurrentIndex(static_cast<int>(runtimeFor(snapshot_.recipe.target)));
    const auto showLibrary = [this] {
        library_->setText(libraries_[static_cast<size_t>(runtime())]);
        library_->setPlaceholderText(runtime() == Runtime::OpenVino
                                         ? "The installed OpenVINO, or the folder of your own"
                                         : "The bundled ONNX Runtime, or the path of your own library");
    };
    showLibrary();
    connect(runtime_, &QComboBox::currentIndexChanged, this, showLibrary);
    connect(library_, &QLineEdit::textChanged, this,
            [this] { libraries_[static_cast<size_t>(runtime())] = library(); });

    auto* row = new QHBoxLayout;
    row->addWidget(verify_);
    row->addWidget(runtime_, 1);
    auto* title = new QLabel("&Verify");
    title->setBuddy(verify_);
    form->addRow(title, row);
    form->addRow("", withBrowser(library_, [this] {
                     return QFileDialog::getOpenFileName(this, runtime_->currentText() + " Library", library());
                 }));
}

void ExportDialog::dropRefusedChoices() {
    const Recipe taken = withTarget(recipe(), recipe().target);
    for (const auto& [field, editor] : fields_)
        if (auto* list = qobject_cast<QComboBox*>(editor))
            list->setCurrentIndex(list->findData(qt(field->textIn(taken))));
}

QString ExportDialog::path() const { return path_->text().trimmed(); }
QString ExportDialog::library() const { return library_->text().trimmed(); }
bool ExportDialog::isThroughGenai() const { return runtime_->currentIndex() == std::ssize(kRuntimeNames); }
Runtime ExportDialog::runtime() const {
    return isThroughGenai() ? Runtime::OnnxRuntime : static_cast<Runtime>(runtime_->currentIndex());
}
bool ExportDialog::verifies() const { return verify_->isEnabled() && verify_->isChecked(); }

Recipe ExportDialog::recipe() const {
    Recipe chosen = snapshot_.recipe;
    chosen.target = static_cast<Target>(target_->currentIndex());
    for (const auto& [field, editor] : fields_) readEditor(editor, *field, chosen);
    chosen.stripPrefix = !strip_->isChecked() ? "" : chosen.stripPrefix.empty() ? "auto" : chosen.stripPrefix;
    return chosen;
}

void ExportDialog::refresh() {
    const bool isFolder = namesFolderExport(snapshot_.recipe.data.model, nativePath(path()));
    const bool exists = isFolder ? holdsModel(nativePath(path())) : QFileInfo(path()).isFile();
    const bool isRefused = runtime() == Runtime::OnnxRuntime && !recipe().targetRules().simulates(DType::BFloat16) &&
                           snapshot_.recipe.mentions(Precision::Bf16);
    accept_->setEnabled(!path().isEmpty());
    accept_->setText(exists ? "Replace" : "Export");
    verify_->setEnabled(snapshot_.feeds > 0 && !isRefused);
    runtime_->setEnabled(snapshot_.feeds > 0 && verify_->isChecked());
    library_->setEnabled(verifies());
    for (const auto& [field, editor] : fields_)
        static_cast<QFormLayout*>(layout())->setRowVisible(editor, field->matters(recipe()));

    QStringList advice;
    try {
        recipe().checkFormats();
    } catch (const Error& error) {
        advice << qt(error.what()) + ".";
        accept_->setEnabled(false);
    }
    if (exists) advice << QString("This %1 exists, and will be replaced.").arg(isFolder ? "folder" : "file");
    if (isFolder) advice << "The folder gets the source's layout and side files, and loads as the source does.";
    if (!snapshot_.recipe.quantizesAnything()) advice << "Every node is in FP32, so the export will compute the same.";
    if (isRefused) advice << "Verifying runs on the CPU, where ONNX Runtime loads no BF16 arithmetic.";
    if (snapshot_.feeds == 0) advice << "Verifying needs samples.";
    advice_->setText(advice.join("\n"));
}

}  // namespace ql

#include "views/dialogs/python_dialog.h"

#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>

#include "core/support/code_reference.h"
#include "views/controls.h"
#include "views/strings.h"

namespace ql {
namespace {

struct Row {
    const char *title, *objectName, *usualName;
};
constexpr std::array<Row, 4> kRows{{{"&Metric", "metricCode", "score"},
                                    {"&Samples", "samplesCode", "feeds"},
                                    {"M&ore samples", "moreSamplesCode", "more_feeds"},
                                    {"&Test set", "testCode", "test_feeds"}}};

Path referenceIn(const QLineEdit* field) {
    const QString text = field->text().trimmed();
    return text.isEmpty() ? Path() : std::filesystem::absolute(nativePath(text));
}

}  // namespace

PythonCode PythonCode::in(const Recipe& recipe) {
    const auto ifScript = [](const Path& path) { return isScriptReference(path) ? path : Path(); };
    return {ifScript(recipe.task.userMetric), ifScript(recipe.data.samples), ifScript(recipe.data.moreSamples),
            ifScript(recipe.data.testSamples)};
}

PythonDialog::PythonDialog(const PythonCode& given, bool isFromRecipe, QWidget* parent)
    : QDialog(parent), python_(new QLineEdit(given.python)), problem_(plainLabel({}, true)) {
    setObjectName("pythonCode");
    setWindowTitle(isFromRecipe ? "Run the Recipe's Python Code?" : "Python Code");
    setMinimumWidth(640);
    auto* form = new QFormLayout(this);
    form->addRow(plainLabel(isFromRecipe
                                ? "This recipe names Python code, which can do anything that you can. Run it "
                                  "only if you trust it. Otherwise the recipe opens without it."
                                : "A metric is a function score(outputs, index), where higher is better. "
                                  "Samples are arrays or an iterable of feeds, or a function that returns them.",
                            true));
    const auto addRow = [&](const QString& title, QLineEdit* field, const std::function<QString()>& ask) {
        auto* label = new QLabel(title);
        label->setBuddy(field);
        form->addRow(label, withBrowser(field, ask));
    };
    for (size_t i = 0; i < kRows.size(); ++i) {
        QLineEdit* field = references_[i] = new QLineEdit(qt(given.references()[i]));
        field->setObjectName(kRows[i].objectName);
        field->setPlaceholderText(QString("FILE.py:") + kRows[i].usualName);
        addRow(kRows[i].title, field, [this, i] {
            const QString file = QFileDialog::getOpenFileName(this, "Choose a Python File", {}, "Python (*.py)");
            return file.isEmpty() ? file : file + ":" + kRows[i].usualName;
        });
        connect(field, &QLineEdit::textChanged, this, &PythonDialog::check);
    }
    python_->setObjectName("python");
    python_->setPlaceholderText(qEnvironmentVariable("QUANTLENS_PYTHON", "python3"));
    python_->setToolTip("The Python of the environment that has your code's packages, and NumPy");
    addRow("&Python", python_, [this] { return QFileDialog::getOpenFileName(this, "Choose a Python Program"); });
    problem_->setObjectName("problem");
    form->addRow(problem_);

    auto* buttons = new QDialogButtonBox;
    accept_ = buttons->addButton("&Run", QDialogButtonBox::AcceptRole);
    QPushButton* decline =
        buttons->addButton(isFromRecipe ? "Open Without It" : "Cancel", QDialogButtonBox::RejectRole);
    form->addRow(buttons);
    (isFromRecipe ? decline : accept_)->setDefault(true);
    if (isFromRecipe) decline->setFocus();
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    check();
}

PythonCode PythonDialog::code() const {
    return {referenceIn(references_[0]), referenceIn(references_[1]), referenceIn(references_[2]),
            referenceIn(references_[3]), python_->text().trimmed()};
}

void PythonDialog::check() {
    QString problem;
    for (const Path& reference : code().references()) {
        if (reference.empty()) continue;
        if (!isScriptReference(reference)) {
            problem = qt(fileNameOf(reference)) + " is not of the form FILE.py:NAME.";
        } else if (!QFileInfo::exists(qt(fileOf(reference)))) {
            problem = "There is no file " + qt(fileOf(reference)) + ".";
        }
    }
    problem_->setText(problem);
    problem_->setVisible(!problem.isEmpty());
    accept_->setEnabled(problem.isEmpty());
}

}  // namespace ql

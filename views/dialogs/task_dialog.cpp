#include "views/dialogs/task_dialog.h"
#include <QComboBox>
#include <QDialogButtonBox>
#include <QHeaderView>
#include <QLabel>
#include <QPushButton>
#include <QTreeWidget>
#include <QVBoxLayout>
#include "views/controls.h"
#include "views/dialogs/field_editor.h"
#include "views/strings.h"
#include "views/wording.h"

namespace ql {

TaskDialog::TaskDialog(const std::vector<TaskSetting>& settings, Recipe recipe, bool hasSamples, QWidget* parent)
    : QDialog(parent), given_(std::move(recipe)), problem_(plainLabel({}, true)) {
    setObjectName("task");
    setWindowTitle("Task");
    resize(900, 480);
    auto* rows = new QTreeWidget;
    rows->setObjectName("taskSettings");
    rows->setAccessibleName("Settings of the task");
    rows->setHeaderLabels({"Setting", "Value", "Correction", "Origin"});
    rows->setRootIsDecorated(false);
    rows->setSelectionMode(QAbstractItemView::NoSelection);
    for (const TaskSetting& setting : settings) {
        const QString origin =
            qt(nameIn(kOriginNames, setting.origin)) + (setting.source.empty() ? "" : ": " + qt(setting.source));
        auto* item = new QTreeWidgetItem(rows, {qt(setting.name), qt(setting.value), "", origin});
        item->setToolTip(1, plainTooltip(qt(setting.value)));
        item->setToolTip(3, plainTooltip(origin));
        if (QWidget* editor = editorOf(setting)) rows->setItemWidget(item, 2, editor);
    }
    rows->resizeColumnToContents(0);
    for (const int column : {1, 2}) rows->setColumnWidth(column, 20 * fontMetrics().horizontalAdvance('0'));

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    accept_ = buttons->button(QDialogButtonBox::Ok);
    QPushButton* revise = buttons->addButton("&Settings and Preview…", QDialogButtonBox::ResetRole);
    revise->setEnabled(hasSamples);
    revise->setToolTip("Correct how pictures, sound or a table's columns are read");
    problem_->setObjectName("problem");
    auto* column = new QVBoxLayout(this);
    column->addWidget(plainLabel("How samples become the model's inputs, and how its outputs become answers.", true));
    column->addWidget(rows, 1);
    column->addWidget(problem_);
    column->addWidget(buttons);
    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(revise, &QPushButton::clicked, this, [this] {
        reject();
        emit sampleSettingsWanted();
    });
    check();
}

QWidget* TaskDialog::editorOf(const TaskSetting& setting) {
    constexpr std::string_view kRole = "--role ";
    if (setting.option.starts_with(kRole)) {
        const std::string tensor = setting.option.substr(kRole.size());
        QComboBox* list = roles_[tensor] = new QComboBox;
        list->setObjectName(qt(setting.name));
        list->setAccessibleName(qt(setting.name));
        list->addItem("auto");
        for (const std::string_view name : kRoleNames) list->addItem(qt(name));
        if (setting.origin == Origin::Option) list->setCurrentText(qt(setting.value));
        return list;
    }
    const RecipeField* field = fieldWithOption(setting.option);
    if (field == nullptr || setting.option == "--part" || field->type == RecipeField::Type::List) return nullptr;
    return fields_.emplace_back(field, editorFor(*field, given_, [this] { check(); })).second;
}

Recipe TaskDialog::recipe() const {
    Recipe corrected = given_;
    for (const auto& [field, editor] : fields_) readEditor(editor, *field, corrected);
    corrected.task.userMetric = given_.task.userMetric;  // choosing a built-in measure here does not replace it
    for (const auto& [tensor, list] : roles_) {
        corrected.task.roles.erase(tensor);
        if (list->currentIndex() > 0) corrected.task.roles[tensor] = static_cast<Role>(list->currentIndex() - 1);
    }
    return corrected;
}

void TaskDialog::check() {
    try {
        recipe();
        problem_->clear();
    } catch (const Error& error) {
        problem_->setText(qt(error.what()));
    }
    problem_->setVisible(!problem_->text().isEmpty());
    accept_->setEnabled(problem_->text().isEmpty());
}

}  // namespace ql

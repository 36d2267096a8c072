#include "views/dialogs/field_editor.h"
#include <QCheckBox>
#include <QComboBox>
#include <QLineEdit>
#include "views/strings.h"

namespace ql {
namespace {

QWidget* controlFor(const RecipeField& field, const QString& value, const std::function<void()>& changed) {
    if (field.type == RecipeField::Type::Switch) {
        auto* box = new QCheckBox(qt(field.choiceTitles.at(0)));
        box->setChecked(value == "true");
        QObject::connect(box, &QCheckBox::toggled, box, changed);
        return box;
    }
    if (field.choices.empty()) {
        auto* line = new QLineEdit(value);
        QObject::connect(line, &QLineEdit::textChanged, line, changed);
        return line;
    }
    auto* list = new QComboBox;
    for (size_t i = 0; i < field.choices.size(); ++i)
        list->addItem(qt(field.choiceTitles.empty() ? field.choices[i] : field.choiceTitles[i]), qt(field.choices[i]));
    list->setCurrentIndex(list->findData(value));
    QObject::connect(list, &QComboBox::currentIndexChanged, list, changed);
    return list;
}

}  // namespace

QWidget* editorFor(const RecipeField& field, const Recipe& recipe, const std::function<void()>& changed) {
    QWidget* control = controlFor(field, qt(field.textIn(recipe)), changed);
    control->setObjectName(qt(field.key));
    control->setAccessibleName(qt(field.key).replace('_', ' '));
    return control;
}

void readEditor(const QWidget* editor, const RecipeField& field, Recipe& recipe) {
    if (const auto* box = qobject_cast<const QCheckBox*>(editor)) {
        field.reset(recipe);
        if (box->isChecked() != (field.textIn(recipe) == "true")) field.setFromOption(recipe, {});
    } else if (const auto* list = qobject_cast<const QComboBox*>(editor)) {
        field.setFromOption(recipe, {list->currentData().toString().toStdString()});
    } else if (const auto* line = qobject_cast<const QLineEdit*>(editor); line->text() != qt(field.textIn(recipe))) {
        field.setFromOption(recipe, {line->text().trimmed().toStdString()});
    }
}

}  // namespace ql

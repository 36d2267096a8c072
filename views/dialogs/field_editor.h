#pragma once

#include <QWidget>
#include "core/quant/recipe/recipe_fields.h"

namespace ql {

/// Makes the control for one field of a recipe: a check box, a list of its choices, or a line of text. It is named
/// after the field's key. `changed` is called after each edit.
QWidget* editorFor(const RecipeField& field, const Recipe& recipe, const std::function<void()>& changed);

/// Stores what such a control shows. It refuses a text that the field does not take.
void readEditor(const QWidget* editor, const RecipeField& field, Recipe& recipe);

}  // namespace ql

#include "app/commands/field_flags.h"

namespace ql::cli {

void FieldFlags::declare(std::vector<Option>& options, RecipeField::Group group) {
    for (const RecipeField& field : recipeFields()) {
        if (field.option.empty() || field.group != group) continue;
        Given& given = given_[&field];
        Option& option = options.emplace_back(field.option, &given.word, field.help);
        if (field.type == RecipeField::Type::Switch) option.value = &given.isSwitchedOn;
        if (field.type == RecipeField::Type::List) option.value = &given.list;
    }
}

void FieldFlags::applyTo(Recipe& recipe) const {
    for (const auto& [field, given] : given_)
        if (given.isSwitchedOn || has(field->option)) field->setFromOption(recipe, valuesOf(field->option));
}

std::vector<std::string> FieldFlags::valuesOf(std::string_view option) const {
    const auto found = given_.find(fieldWithOption(option));
    if (found == given_.end()) return {};
    return found->second.word.empty() ? found->second.list : std::vector{found->second.word};
}

}  // namespace ql::cli

#pragma once

#include "app/commands/command.h"
#include "core/quant/recipe/recipe_fields.h"

namespace ql::cli {

/// The options that set a recipe's fields.
class FieldFlags {
public:
    void declare(std::vector<Option>& options, RecipeField::Group group);
    void applyTo(Recipe& recipe) const;

    /// What the user gave for the option; empty if nothing. It is for an option that takes text.
    std::vector<std::string> valuesOf(std::string_view option) const;
    bool has(std::string_view option) const { return !valuesOf(option).empty(); }

private:
    struct Given {
        bool isSwitchedOn = false;
        std::string word;
        std::vector<std::string> list;
    };

    std::map<const RecipeField*, Given> given_;  // in the order of the fields
};

}  // namespace ql::cli

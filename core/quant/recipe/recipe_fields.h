// The one list of a recipe's fields, which its file, the command line and the window's dialogs all read.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include "core/quant/recipe/recipe.h"

namespace ql {

struct RecipeField {
    /// How an option gives the value. A switch takes no text, and turns the default around. A list is repeatable.
    enum class Type : uint8_t { Word, Number, Switch, List };
    /// The commands that have the option: those that quantize, those that read samples, or those that judge by a
    /// metric.
    enum class Group : uint8_t { Choices, Samples, Judging };

    /// Sets the field from an option's values. Errors name the option.
    void setFromOption(Recipe& recipe, const std::vector<std::string>& values) const;
    /// The value as an option would give it; empty for a list, and where the recipe leaves it open.
    std::string textIn(const Recipe& recipe) const;

    std::string key;  // in the file
    Type type;
    std::function<nlohmann::ordered_json(const Recipe&)> get;
    std::function<void(Recipe&, const nlohmann::ordered_json&)> set;  // it refuses a value that does not fit
    std::function<void(Recipe&)> reset;
    std::function<Path&(Recipe&)> path;  // null unless the field names a file
    bool isAlwaysWritten = false;        // else only if it differs from the default
    std::vector<std::string> choices;    // the words or numbers that it takes, if they are few

    std::string option;  // empty if the command line has none
    std::string help;
    Group group = Group::Choices;
    /// If set, it sees the option's value first, and returns true if nothing is left for `set` to do.
    bool (*takeOption)(Recipe&, const std::string& value) = nullptr;

    std::string title;                         // in the export dialog
    std::vector<std::string> choiceTitles;     // or for a switch, the one text of its check box
    bool (*matters)(const Recipe&) = nullptr;  // whether that dialog shows it; null for never
};

/// In the order of the file.
const std::vector<RecipeField>& recipeFields();

/// Null if no field has this option.
const RecipeField* fieldWithOption(std::string_view option);

}  // namespace ql

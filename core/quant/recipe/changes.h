// Lists the differences between two recipes, for the history of attempts.
#pragma once

#include <functional>

#include "core/quant/recipe/recipe.h"

namespace ql {

struct RecipeChange {
    enum class Kind : uint8_t { Precision, Setting, Rule, Range };

    Kind kind;
    std::string subject;        // a field of the recipe's file, a rule's pattern, or a tensor
    std::string before, after;  // empty where that recipe has no such entry
};

/// Maps a node's or a tensor's label to the title that is shown to the user.
using Naming = std::function<std::string(const std::string& label)>;

/// Compares the quantization choices of two recipes, and ignores the files that they name.
std::vector<RecipeChange> changesBetween(const Recipe& before, const Recipe& after, const Naming& naming = {});

/// Summarizes changes in one line, such as `INT8, method minmax, 3 layers in FP32`.
std::string changeText(const std::vector<RecipeChange>& changes);

}  // namespace ql

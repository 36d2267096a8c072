// What two recipes differ in.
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

/// Gives a node's or a tensor's label the title that people know it by.
using Naming = std::function<std::string(const std::string& label)>;

/// In their choices; the files that they name do not count.
std::vector<RecipeChange> changesBetween(const Recipe& before, const Recipe& after, const Naming& naming = {});

/// `INT8, method minmax, 3 layers in FP32`
std::string changeText(const std::vector<RecipeChange>& changes);

}  // namespace ql

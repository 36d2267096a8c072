#include "core/compare/preparation.h"

namespace ql {

Recipe withPreparationOf(const Recipe& first, Recipe second) {
    if (!second.preprocessing) second.preprocessing = first.preprocessing;
    if (second.preprocessing && second.preprocessing->scalingIsOpen && first.preprocessing)
        second.preprocessing = second.preprocessing->withScalingOf(*first.preprocessing);
    if (!second.sound) second.sound = first.sound;
    if (second.text == TextSettings()) second.text = first.text;
    return second;
}

bool prepareAlike(const Recipe& first, const Recipe& second) {
    return first.preprocessing == second.preprocessing && first.sound == second.sound && first.text == second.text;
}

}  // namespace ql

#include "core/compare/preparation.h"

namespace ql {

Recipe withPreparationOf(const Recipe& first, Recipe second) {
    if (!second.task.preprocessing && !second.task.sound) second.task.provenance = first.task.provenance;
    if (!second.task.preprocessing) second.task.preprocessing = first.task.preprocessing;
    if (second.task.preprocessing && second.task.preprocessing->scalingIsOpen && first.task.preprocessing)
        second.task.preprocessing = second.task.preprocessing->withScalingOf(*first.task.preprocessing);
    if (!second.task.sound) second.task.sound = first.task.sound;
    if (second.task.text == TextSettings()) second.task.text = first.task.text;
    return second;
}

bool prepareAlike(const Recipe& first, const Recipe& second) {
    return first.task.preprocessing == second.task.preprocessing && first.task.sound == second.task.sound &&
           first.task.text == second.task.text;
}

}  // namespace ql

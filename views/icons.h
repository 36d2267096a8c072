#pragma once

#include <QIcon>

#include "core/quant/formats/precision.h"

namespace ql {

enum class Icon : uint8_t { Open, Samples, Device, Run, Tune, Export, Back, Forward, Save, Explore, Close, Float, Pin };

/// Drawn in the theme's text colour, whenever it is painted.
QIcon icon(Icon which);
/// A patch of its colour.
QIcon icon(Precision precision);

}  // namespace ql

#pragma once

#include <QIcon>

namespace ql {

enum class Icon : uint8_t { Open, Samples, Device, Run, Tune, Export, Back, Forward, Save };

/// Drawn in the theme's text colour, whenever it is painted.
QIcon icon(Icon which);

}  // namespace ql

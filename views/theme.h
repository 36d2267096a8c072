#pragma once

#include <QColor>

#include "core/model/node.h"
#include "core/precision/recipe.h"

namespace ql {

struct Theme {
    bool isDark;
    QColor window, base, canvas, border, text, faint, accent;
    QColor baseline, lowered, range;  // in plots
    QColor error, warning;
};

const Theme& theme();

/// Restyles the whole application.
void applyTheme(bool dark);

/// White text is legible on each of these.
QColor familyColour(const Node& node);
QColor precisionColour(Precision precision);

/// A colour-blind-safe scale from little error (dark) to much (bright), over kErrorScale.
constexpr Range kErrorScale{10, 50};
QColor errorColour(double sqnr);

/// Black or white.
QColor textColourOn(const QColor& background);

}  // namespace ql

#pragma once

#include <QColor>

#include "core/model/node.h"
#include "core/quant/recipe/recipe.h"

namespace ql {

struct Theme {
    bool isDark;
    QColor window, base, canvas, border, text, faint, accent;
    QColor baseline, quantized, range;  // in plots
    QColor error, warning;
};

const Theme& theme();

/// Restyles the whole application.
void applyTheme(bool dark);

enum class Family : uint8_t { Product, Activation, Pooling, Norm, Movement, Conversion, Control, Other, Block };
Family familyOf(const Node& node);
QString familyName(Family family);

/// White text is legible on each of these.
QColor familyColour(Family family);
/// The one colour of a precision, wherever it is shown.
QColor precisionColour(Precision precision);
/// Of a block whose nodes have several precisions.
constexpr QRgb kMixedColour = 0xFF2F7278;

/// A colour-blind-safe scale from 0 (dark) to 1 (bright).
QRgb heatColour(double share);
/// On that scale, from little error to much, over kErrorScale.
constexpr Range kErrorScale{10, 50};
QColor errorColour(double sqnr);

QColor translucent(QColor colour, int alpha);
/// Black or white.
QColor textColourOn(const QColor& background);

}  // namespace ql

// How figures and names are written in the window.
#pragma once

#include "views/snapshot.h"

class QLabel;

namespace ql {

QString precisionText(Precision precision);  // INT8
QString numberText(double number);           // four significant digits
QString sqnrText(double decibels);           // 31.2 dB, or exact
QString shareText(double share);             // 0.02%

/// A tooltip that shows the words as they are. Qt would take a name such as <b> for markup.
QString plainTooltip(const QString& words);

/// A label that never takes its text for markup.
QLabel* plainLabel(const QString& words = {}, bool wraps = false);

}  // namespace ql

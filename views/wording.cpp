#include "views/wording.h"

#include <QLabel>

namespace ql {

QString precisionText(Precision precision) {
    return precision == Precision::Int8Dynamic ? "INT8 dyn" : qt(nameOf(precision)).toUpper();
}

QString numberText(double number) { return QString::number(number + 0.0, 'g', 4); }  // adding 0 drops the sign of -0

QString sqnrText(double decibels) {
    if (std::isfinite(decibels)) return QString::number(decibels, 'f', 1) + " dB";
    return decibels > 0 ? "exact" : "broken";
}

QString shareText(double share) {
    if (share > 0 && share < 1e-6) return "<0.0001%";
    if (share < 1 && share > 0.999) return ">99.9%";
    return (share < 0.01 ? QString::number(100 * share, 'g', 2)
                         : QString::number(100 * share, 'f', share < 1 ? 1 : 0)) +
           "%";
}

QString plainTooltip(const QString& words) {
    return words.isEmpty() ? words : "<p style='white-space:pre-wrap'>" + words.toHtmlEscaped() + "</p>";
}

QLabel* plainLabel(const QString& words, bool wraps) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(words);
    label->setWordWrap(wraps);
    if (wraps) label->setMinimumWidth(60);  // else one long name would widen the whole panel
    return label;
}

}  // namespace ql

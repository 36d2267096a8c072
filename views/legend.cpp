#include "views/legend.h"

#include <QPainter>

#include "views/controls.h"
#include "views/theme.h"

namespace ql {

void Legend::paint(QPainter& painter, const QRect& area) const {
    constexpr int kScale = 120;
    constexpr int kSwatch = 10;
    int x = area.left() + 8;
    const int top = area.center().y() - kSwatch / 2 + 1;
    const auto write = [&](const QString& words, int gap) {
        if (words.isEmpty()) return;
        painter.drawText(area.adjusted(x - area.left(), 0, 0, 0), Qt::AlignVCenter, words);
        x += painter.fontMetrics().horizontalAdvance(words) + gap;
    };
    painter.setPen(theme().faint);
    write(title, 14);
    for (const auto& [colour, name] : entries) {
        if (x + kSwatch + 4 + painter.fontMetrics().horizontalAdvance(name) > area.right()) break;
        painter.fillRect(x, top, kSwatch, kSwatch, colour);
        x += kSwatch + 4;
        write(name, 10);
    }
    if (!hot.isEmpty()) {
        write(cold, 5);
        for (int i = 0; i < kScale; ++i) painter.fillRect(x++, top, 1, kSwatch, QColor(heatColour(1.0 * i / kScale)));
        x += 5;
        write(hot, 10);
    }
    x += 8;
    if (x + painter.fontMetrics().horizontalAdvance(note) <= area.right()) write(note, 0);
}

Legend errorLegend() {
    return {"SQNR", {}, QString("%1 dB").arg(kErrorScale.high), QString("%1 dB").arg(kErrorScale.low)};
}

LegendStrip::LegendStrip(std::function<Legend()> legend) : legend_(std::move(legend)) {
    setFont(smallerFont(font()));
    setFixedHeight(fontMetrics().height() + 6);
    setMinimumWidth(130 + fontMetrics().horizontalAdvance("SQNR   50 dB   10 dB   "));
}

void LegendStrip::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    legend_().paint(painter, rect());
}

}  // namespace ql

#pragma once

#include <QColor>
#include <QWidget>
#include <functional>
#include <vector>

namespace ql {

struct Legend {
    QString title;
    std::vector<std::pair<QColor, QString>> entries;  // or else a scale between these two:
    QString cold, hot;
    QString note;  // last, if there is room

    /// On one line.
    void paint(QPainter& painter, const QRect& area) const;
};

/// The scale of the swatches beside an SQNR.
Legend errorLegend();

/// One line that shows whichever legend holds when it is painted.
class LegendStrip : public QWidget {
public:
    explicit LegendStrip(std::function<Legend()> legend);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    std::function<Legend()> legend_;
};

}  // namespace ql

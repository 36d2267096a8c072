#pragma once

#include <QColor>
#include <QRect>
#include <vector>

class QPainter;

namespace ql {

struct Legend {
    QString title;
    std::vector<std::pair<QColor, QString>> entries;  // or else a scale between these two:
    QString cold, hot;

    /// On one line.
    void paint(QPainter& painter, const QRect& area) const;
};

}  // namespace ql

#include "views/icons.h"

#include <QApplication>
#include <QIconEngine>
#include <QPainter>
#include <QPalette>
#include <QSvgRenderer>

#include "views/theme.h"

namespace ql {
namespace {

// Outlines on a grid of 16, in the order of Icon.
constexpr auto kPaths = std::to_array({
    "M1.5 13V3.5h4.5l1.5 1.5h6v2M1.5 13l2-6h11.5l-2 6z",
    "M4.5 5.5h10v8h-10zM2 11V3h10M6 12l2.5-3 2 2 1-1 1.5 2",
    "M4 4h8v8H4zM6.5 1.5V4M9.500 1.5V4M6.5 12v2.5M9.5 12v2.5M1.5 6.5H4M1.5 9.5H4M12 6.5h2.5M12 9.5h2.5",
    "M4.5 2.5l9 5.5-9 5.5z",
    "M2 4.5h12M2 11.5h12M5.5 2.5v4M10.5 9.5v4",
    "M8 10V2M5 5l3-3 3 3M2.5 9.500v4h11v-4",
    "M10 3L5 8l5 5",
    "M6 3l5 5-5 5",
    "M8 2v8M5 7l3 3 3-3M2.5 13.5h11",
    "M2 2v12h12M5 11l2.500-4.500L13 4",
    "M3 3l10 10M13 3L3 13",
    "M2 6h8v8H2zM6 6V2h8v8h-4",
    "M5 2h6M6 2v4.500L4 10h8l-2-3.500V2M8 10v4.500",
});

/// Paints anew each time, and so follows the theme.
class ThemedIcon : public QIconEngine {
public:
    using Paint = std::function<void(QPainter&, const QRect&, bool isEnabled)>;

    explicit ThemedIcon(Paint paint) : paint_(std::move(paint)) {}

    QIconEngine* clone() const override { return new ThemedIcon(paint_); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        paint_(*painter, rect, mode != QIcon::Disabled);
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap result(size);
        result.fill(Qt::transparent);
        QPainter painter(&result);
        paint(&painter, result.rect(), mode, state);
        return result;
    }

private:
    Paint paint_;
};

}  // namespace

QIcon icon(Icon which) {
    return QIcon(new ThemedIcon([which](QPainter& painter, const QRect& rect, bool isEnabled) {
        const QString svg =
            QString(
                "<svg viewBox='0 0 16 16'><path d='%1' fill='none' stroke='%2' stroke-width='1.3' "
                "stroke-linecap='round' stroke-linejoin='round'/></svg>")
                .arg(kPaths[static_cast<size_t>(which)],
                     (isEnabled ? theme().text : QApplication::palette().color(QPalette::Disabled, QPalette::Text))
                         .name());
        QSvgRenderer(svg.toUtf8()).render(&painter, rect);
    }));
}

QIcon icon(Precision precision) {
    return QIcon(new ThemedIcon([precision](QPainter& painter, const QRect& rect, bool isEnabled) {
        painter.fillRect(rect, translucent(precisionColour(precision), isEnabled ? 255 : 70));
    }));
}

}  // namespace ql

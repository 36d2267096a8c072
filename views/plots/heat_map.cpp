#include "views/plots/heat_map.h"

#include <QMouseEvent>
#include <QPainter>

#include "views/controls.h"
#include "views/legend.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kLegendHeight = 22;

}  // namespace

HeatMap::HeatMap() {
    setObjectName("heatMap");
    setAccessibleName("Heat map");
    setMouseTracking(true);
    setFont(smallerFont(font()));
    setMinimumSize(120, 80);
}

void HeatMap::setMatrix(const Tensor& matrix) {
    constexpr int64_t kMostPixels = 512;  // each way; a larger matrix shows every Nth value
    matrix_ = matrix;
    const int64_t rows = matrix.dim(0);
    const int64_t columns = matrix.dim(1);
    image_ = QImage(static_cast<int>(std::min(columns, kMostPixels)), static_cast<int>(std::min(rows, kMostPixels)),
                    QImage::Format_RGB32);
    const auto [least, greatest] = cpu::finiteRange(matrix);
    scale_ = least <= greatest ? Range{least, greatest} : Range();
    for (int y = 0; y < image_.height(); ++y) {
        auto* pixels = reinterpret_cast<QRgb*>(image_.scanLine(y));
        const float* values = matrix.data<float>() + y * rows / image_.height() * columns;
        for (int x = 0; x < image_.width(); ++x) {
            const float value = values[x * columns / image_.width()];
            pixels[x] = std::isfinite(value)
                            ? heatColour((value - scale_.low) / std::max(scale_.high - scale_.low, 1e-300))
                            : qRgb(255, 255, 255);
        }
    }
    update();
}

/// Cells are square, unless the map would then be a sliver.
QRect HeatMap::frameIn(const QRect& area) const {
    const QRect room = area.adjusted(0, 0, 0, -kLegendHeight);
    const double aspect =
        std::clamp(static_cast<double>(matrix_.dim(1)) / static_cast<double>(matrix_.dim(0)), 0.4, 5.0);
    QRect frame(QPoint(), QSizeF(aspect, 1).scaled(room.size(), Qt::KeepAspectRatio).toSize());
    frame.moveCenter(room.center());
    return frame;
}

void HeatMap::paintInto(QPainter& painter, const QRect& area) const {
    if (!matrix_.valid()) return;
    painter.drawImage(frameIn(area), image_);
    const Legend legend =
        readOut_.isEmpty()
            ? Legend{qt(text(matrix_.dim(0), "×", matrix_.dim(1))), {}, numberText(scale_.low), numberText(scale_.high)}
            : Legend{readOut_};
    legend.paint(painter, area.adjusted(0, area.height() - kLegendHeight, 0, 0));
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    paintInto(painter, rect());
}

void HeatMap::mouseMoveEvent(QMouseEvent* event) {
    if (!matrix_.valid() || !frameIn(rect()).contains(event->pos())) return leaveEvent(event);
    const QRect frame = frameIn(rect());
    const int64_t row = (event->pos().y() - frame.top()) * matrix_.dim(0) / frame.height();
    const int64_t column = (event->pos().x() - frame.left()) * matrix_.dim(1) / frame.width();
    readOut_ = qt(text("[", row, ", ", column, "] = ", matrix_.data<float>()[row * matrix_.dim(1) + column]));
    update();
}

void HeatMap::leaveEvent(QEvent* /*event*/) {
    readOut_.clear();
    update();
}

}  // namespace ql

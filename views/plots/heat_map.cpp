#include "views/plots/heat_map.h"

#include <QMouseEvent>
#include <QPainter>

#include "views/controls.h"
#include "views/picture_file.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kLegendHeight = 22;

/// To at most this size. Each cell keeps its value of the greatest magnitude, or one that is not finite.
Tensor pooledTo(const Tensor& matrix, QSize size) {
    const int64_t rows = std::min<int64_t>(matrix.dim(0), size.height());
    const int64_t columns = std::min<int64_t>(matrix.dim(1), size.width());
    std::vector<int64_t> places(matrix.dim(1));
    for (int64_t column = 0; column < matrix.dim(1); ++column) places[column] = column * columns / matrix.dim(1);
    std::vector<float> cells(rows * columns);
    const float* value = matrix.data<float>();
    for (int64_t row = 0; row < matrix.dim(0); ++row) {
        float* line = &cells[row * rows / matrix.dim(0) * columns];
        for (const int64_t place : places) {
            if (std::abs(*value) > std::abs(line[place]) || std::isnan(*value)) line[place] = *value;
            ++value;
        }
    }
    return Tensor::of(cells, {rows, columns});
}

/// From the median of those that are not 0, so that half of the map is dark.
Range magnitudesOf(const Tensor& cells, double greatest) {
    std::vector<float> sizes;
    for (const float value : cells.span<float>())
        if (value != 0 && std::isfinite(value)) sizes.push_back(std::abs(value));
    const auto median = sizes.begin() + std::ssize(sizes) / 2;
    std::ranges::nth_element(sizes, median);
    return {sizes.empty() ? 0 : std::min<double>(*median, greatest / 2), greatest};
}

}  // namespace

HeatMap::HeatMap() {
    setObjectName("heatMap");
    setAccessibleName("Heat map");
    setMouseTracking(true);
    setFont(smallerFont(font()));
    setMinimumSize(120, 80);
}

HeatMap::Shown HeatMap::prepare(const Tensor& matrix) {
    constexpr int kMostPixels = 720;
    Shown shown{matrix.to(DType::Float32)};
    shown.pooled = pooledTo(shown.matrix, {kMostPixels, kMostPixels});
    const auto [least, greatest] = cpu::finiteRange(shown.matrix);
    if (least <= greatest) shown.values = {least, greatest};
    return shown;
}

void HeatMap::setMatrix(const Tensor& matrix) {
    constexpr int64_t kQuick = 1 << 21;
    const auto show = [this](const Shown& shown) {
        shown_ = shown;
        setScale(scale_);
    };
    jobs_.drop(Lane::Draw);
    show(matrix.size() <= kQuick ? prepare(matrix) : Shown());
    if (matrix.size() > kQuick)
        jobs_.start(Lane::Draw, {},
                    [=](const Jobs::Context& job) { job.post([show, shown = prepare(matrix)] { show(shown); }); });
}

void HeatMap::setScale(Scale scale) {
    scale_ = scale;
    image_ = {};
    update();
}

void HeatMap::setPicture(const Tensor& rgb) {
    picture_ = rgb.valid() ? imageFrom(rgb).convertToFormat(QImage::Format_Grayscale8) : QImage();
    update();
}

QImage HeatMap::imageOf(QSize size) const {
    const Tensor cells = pooledTo(shown_.pooled, size);
    const bool isLinear = scale_ == Scale::Values;
    magnitudes_ = magnitudesOf(cells, std::max(-shown_.values.low, shown_.values.high));
    const Range span = isLinear ? shown_.values : Range{std::log(magnitudes_.low), std::log(magnitudes_.high)};
    QImage image(static_cast<int>(cells.dim(1)), static_cast<int>(cells.dim(0)), QImage::Format_RGB32);
    std::transform(cells.data<float>(), cells.data<float>() + cells.size(), reinterpret_cast<QRgb*>(image.bits()),
                   [&](float value) {
                       const double place = isLinear ? value : std::log(std::abs(value));
                       return std::isfinite(value)
                                  ? heatColour((place - span.low) / std::max(span.high - span.low, 1e-300))
                                  : qRgb(255, 255, 255);
                   });
    return image;
}

Legend HeatMap::legend() const {
    if (!shown_.matrix.valid()) return {};
    const Range span = scale_ == Scale::Values ? shown_.values : magnitudes_;
    return {scale_ == Scale::Values ? "value" : "|x|",
            {},
            (scale_ == Scale::Values ? "" : "≤ ") + numberText(span.low),
            numberText(span.high),
            qt(formatted("{}×{}", shown_.matrix.dim(0), shown_.matrix.dim(1)))};
}

/// Cells are square, unless the map would then be a sliver.
QRect HeatMap::frameIn(const QRect& area) const {
    const QRect room = area.adjusted(0, 0, 0, -kLegendHeight);
    const double aspect =
        std::clamp(static_cast<double>(shown_.matrix.dim(1)) / static_cast<double>(shown_.matrix.dim(0)), 0.6, 1.7);
    QRect frame(QPoint(), (picture_.isNull() ? QSizeF(aspect, 1) : QSizeF(picture_.size()))
                              .scaled(room.size(), Qt::KeepAspectRatio)
                              .toSize());
    frame.moveCenter(room.center());
    return frame;
}

void HeatMap::paintInto(QPainter& painter, const QRect& area) const {
    if (!shown_.matrix.valid()) return;
    const QRect frame = frameIn(area);
    const QSize pixels(static_cast<int>(std::min<int64_t>(frame.width(), shown_.pooled.dim(1))),
                       static_cast<int>(std::min<int64_t>(frame.height(), shown_.pooled.dim(0))));
    if (pixels.isEmpty()) return;
    if (image_.size() != pixels) image_ = imageOf(pixels);
    painter.save();
    if (!picture_.isNull()) {
        painter.setRenderHint(QPainter::SmoothPixmapTransform);
        painter.drawImage(frame, picture_);
        painter.setOpacity(0.6);
    }
    painter.drawImage(frame, image_);
    painter.restore();
    (readOut_.isEmpty() ? legend() : Legend{readOut_})
        .paint(painter, area.adjusted(0, area.height() - kLegendHeight, 0, 0));
}

void HeatMap::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    paintInto(painter, rect());
}

void HeatMap::mouseMoveEvent(QMouseEvent* event) {
    if (!shown_.matrix.valid() || !frameIn(rect()).contains(event->pos())) return leaveEvent(event);
    const QRect frame = frameIn(rect());
    const int64_t row = (event->pos().y() - frame.top()) * shown_.matrix.dim(0) / frame.height();
    const int64_t column = (event->pos().x() - frame.left()) * shown_.matrix.dim(1) / frame.width();
    readOut_ =
        qt(formatted("[{}, {}] = {:g}", row, column, shown_.matrix.data<float>()[row * shown_.matrix.dim(1) + column]));
    update();
}

void HeatMap::leaveEvent(QEvent* /*event*/) {
    readOut_.clear();
    update();
}

}  // namespace ql

#include "views/plots/plot.h"

#include <qwt_plot_canvas.h>
#include <qwt_plot_curve.h>
#include <qwt_plot_grid.h>
#include <qwt_plot_layout.h>
#include <qwt_plot_renderer.h>
#include <qwt_scale_draw.h>
#include <qwt_scale_engine.h>
#include <qwt_scale_map.h>
#include <qwt_scale_widget.h>
#include <qwt_symbol.h>
#include <qwt_text.h>

#include <QMouseEvent>
#include <QPainter>

#include "core/support/csv.h"
#include "views/controls.h"
#include "views/picture_file.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

using Style = Plot::Series::Style;

class TickLabels : public QwtScaleDraw {
public:
    explicit TickLabels(std::function<QString(double)> format) : format_(std::move(format)) {
        setTickLength(QwtScaleDiv::MajorTick, 4);
    }
    QwtText label(double value) const override { return {format_(value), QwtText::PlainText}; }

private:
    std::function<QString(double)> format_;
};

Range fitted(const Plot::Content& content, bool isX) {
    const Plot::Axis& axis = isX ? content.x : content.y;
    if (axis.range) return *axis.range;
    Range range{HUGE_VAL, -HUGE_VAL};
    for (const Plot::Series& series : content.series)
        for (const QPointF& point : series.points)
            range = {std::min(range.low, isX ? point.x() : point.y()),
                     std::max(range.high, isX ? point.x() : point.y())};
    if (range.low > range.high) return {0, 1};
    const double margin =
        range.high > range.low ? (range.high - range.low) * 0.06 : std::max(std::abs(range.low) * 0.1, 1e-30);
    return {range.low - margin, range.high + margin};
}

QwtPlotCurve* curveOf(const Plot::Series& series, double floor) {
    auto* curve = new QwtPlotCurve(series.title);
    curve->setSamples(series.points);
    curve->setBaseline(floor);
    curve->setPen(series.colour, series.style == Style::Line ? 1.5 : 1,
                  series.style == Style::Guide ? Qt::DashLine : Qt::SolidLine);
    curve->setStyle(series.style == Style::Dots || series.style >= Style::Marks ? QwtPlotCurve::NoCurve
                                                                                : QwtPlotCurve::Lines);
    curve->setPaintAttribute(QwtPlotCurve::FilterPointsAggressive, series.points.size() > 2000);
    if (series.style == Style::Area) curve->setBrush(translucent(series.colour, 130));
    const bool isCrowded = series.points.size() > 300;
    if (series.style == Style::Dots || (series.style == Style::LineAndDots && !isCrowded))
        curve->setSymbol(new QwtSymbol(QwtSymbol::Ellipse, series.colour, Qt::NoPen,
                                       isCrowded                   ? QSize(3, 3)
                                       : series.points.size() == 1 ? QSize(11, 11)
                                                                   : QSize(6, 6)));
    if (series.style == Style::Marks)
        curve->setSymbol(new QwtSymbol(QwtSymbol::Ellipse, series.colour, Qt::NoPen, {9, 9}));
    if (series.style == Style::Rings)
        curve->setSymbol(new QwtSymbol(QwtSymbol::Ellipse, Qt::NoBrush, QPen(series.colour, 2), {16, 16}));
    curve->setRenderHint(QwtPlotItem::RenderAntialiased,
                         !isCrowded && series.style != Style::Area && series.style != Style::Line);
    return curve;
}

QString legendOf(const Plot::Content& content) {
    constexpr std::array kMarks{"▬", "■", "●", "●", "┅", "●", "◯"};  // by Style
    QStringList entries;
    for (const Plot::Series& series : content.series)
        if (!series.points.empty() && !series.title.isEmpty())
            entries << swatch(series.colour, kMarks[static_cast<size_t>(series.style)], series.title);
    entries.removeDuplicates();
    return entries.join("");
}

}  // namespace

Plot::Plot(const QString& name) {
    setObjectName(name);
    setAccessibleName(name);
    auto* surface = static_cast<QwtPlotCanvas*>(canvas());
    surface->setFrameStyle(QFrame::NoFrame);
    surface->setPaintAttribute(QwtPlotCanvas::BackingStore, false);
    surface->setMouseTracking(true);
    surface->setCursor(Qt::ArrowCursor);
    plotLayout()->setAlignCanvasToScales(true);
    for (const int axis : {QwtAxis::XBottom, QwtAxis::YLeft}) {
        setAxisFont(axis, smallerFont(font()));
        setAxisMaxMajor(axis, 5);
        setAxisMaxMinor(axis, 0);
        axisWidget(axis)->setMargin(0);
    }
    const int halfLabel = fontMetrics().height() / 2;  // else a label at the axis's very end is cut
    axisWidget(QwtAxis::YLeft)->setMinBorderDist(halfLabel, halfLabel);
}

void Plot::setContent(Content content, bool keepsZoom) {
    content_ = std::move(content);
    if (!keepsZoom) zoom_.reset();
    detachItems(QwtPlotItem::Rtti_PlotCurve);
    detachItems(QwtPlotItem::Rtti_PlotGrid);
    setCanvasBackground(theme().base);
    auto* grid = new QwtPlotGrid;
    grid->setPen(translucent(theme().border, 90));
    grid->attach(this);
    whole_ = fitted(content_, true);
    const Range height = fitted(content_, false);
    for (const Series& series : content_.series) curveOf(series, height.low)->attach(this);
    for (const auto& [id, axis, range] :
         {std::tuple(QwtAxis::XBottom, &content_.x, zoom_.value_or(whole_)), {QwtAxis::YLeft, &content_.y, height}}) {
        if (!axis->format) axis->format = numberText;
        setAxisScaleDraw(id, new TickLabels(axis->format));
        setAxisScaleEngine(
            id, axis->isLogarithmic ? static_cast<QwtScaleEngine*>(new QwtLogScaleEngine) : new QwtLinearScaleEngine);
        setAxisScale(id, range.low, range.high);
    }
    QwtText legend(content_.legend.isEmpty() ? legendOf(content_) : content_.legend, QwtText::RichText);
    legend.setFont(smallerFont(font()));
    legend.setColor(theme().text);
    legend.setRenderFlags(Qt::AlignLeft | Qt::TextWordWrap);
    setFooter(legend);
    showTitles(false);
    replot();
}

void Plot::showTitles(bool forPicture) {
    for (const auto& [id, axis] : {std::pair(QwtAxis::XBottom, &content_.x), {QwtAxis::YLeft, &content_.y}}) {
        QwtText words(forPicture && !axis->savedTitle.isEmpty() ? axis->savedTitle : axis->title, QwtText::PlainText);
        words.setFont(smallerFont(font()));
        words.setColor(theme().faint);
        setAxisTitle(id, words);
    }
    QwtText words(forPicture ? content_.title : "", QwtText::PlainText);
    QFont bold = font();
    bold.setBold(true);
    words.setFont(bold);
    words.setColor(theme().text);
    setTitle(words);
}

void Plot::zoomTo(std::optional<Range> view) {
    zoom_ = view;
    zoomChanged();
}

void Plot::zoomChanged() {
    setAxisScale(QwtAxis::XBottom, zoom_.value_or(whole_).low, zoom_.value_or(whole_).high);
    replot();
}

/// In pixels: scales the view around `fixed`, then shifts it.
void Plot::moveView(double fixed, double factor, double shift) {
    const QwtScaleMap map = canvasMap(QwtAxis::XBottom);
    double low = fixed + (map.p1() - fixed) * factor - shift;
    double high = fixed + (map.p2() - fixed) * factor - shift;
    const double back =
        std::max(map.transform(whole_.low) - low, 0.0) - std::max(high - map.transform(whole_.high), 0.0);
    low += back;
    high += back;
    const Range next{std::max(map.invTransform(low), whole_.low), std::min(map.invTransform(high), whole_.high)};
    if (next.high - next.low < 1e-6 * std::max(std::abs(next.low), std::abs(next.high))) return;
    zoomTo(high - low >= map.transform(whole_.high) - map.transform(whole_.low) - 0.5 ? std::nullopt
                                                                                      : std::optional(next));
}

std::pair<int, int> Plot::pointAt(QPointF position) const {
    const QwtScaleMap x = canvasMap(QwtAxis::XBottom);
    const QwtScaleMap y = canvasMap(QwtAxis::YLeft);
    std::pair nearest(-1, -1);
    double least = 20;
    for (int index = 0; const Series& series : content_.series) {
        for (int point = 0; point < series.points.size() && series.style != Style::Guide; ++point) {
            const double distance = (QwtScaleMap::transform(x, y, series.points[point]) - position).manhattanLength();
            if (distance < least) std::tie(least, nearest) = std::pair(distance, std::pair(index, point));
        }
        ++index;
    }
    return nearest;
}

QString Plot::readOutAt(QPointF position) const {
    const auto [series, point] = pointAt(position);
    if (series < 0) return {};
    const QPointF value = content_.series[series].points[point];
    return content_.describe ? content_.describe(series, point)
                             : content_.series[series].title + ": " + content_.x.format(value.x()) + ", " +
                                   content_.y.format(value.y());
}

void Plot::clickAt(QPointF position) {
    if (const auto [series, point] = pointAt(position); series >= 0) emit pointChosen(series, point);
}

void Plot::drawCanvas(QPainter* painter) {
    QwtPlot::drawCanvas(painter);
    if (readOut_.isEmpty()) return;
    painter->setFont(smallerFont(font()));
    const QString words = painter->fontMetrics().elidedText(readOut_, Qt::ElideLeft, canvas()->width() - 12);
    QRect frame(QPoint(), painter->fontMetrics().size(Qt::TextSingleLine, words) + QSize(8, 2));
    frame.moveBottomRight(canvas()->rect().bottomRight() - QPoint(2, 2));
    painter->setPen(theme().border);
    painter->setBrush(theme().base);
    painter->drawRect(frame);
    painter->setPen(theme().text);
    painter->drawText(frame, Qt::AlignCenter | Qt::TextSingleLine, words);
}

bool Plot::eventFilter(QObject* watched, QEvent* event) {
    const auto* pointer =
        watched == canvas() && !content_.series.empty() ? dynamic_cast<QSinglePointEvent*>(event) : nullptr;
    if (watched == canvas() && (pointer != nullptr || event->type() == QEvent::Leave)) {
        const QString words = pointer != nullptr ? readOutAt(pointer->position()) : "";
        if (std::exchange(readOut_, words) != words) canvas()->update();
    }
    if (pointer == nullptr) return QwtPlot::eventFilter(watched, event);
    const double x = pointer->position().x();
    if (event->type() == QEvent::Wheel) {
        moveView(x, std::pow(0.8, static_cast<QWheelEvent*>(event)->angleDelta().y() / 120.0), 0);
    } else if (event->type() == QEvent::MouseButtonDblClick) {
        zoomTo(std::nullopt);
    } else if (event->type() == QEvent::MouseButtonPress && pointer->button() == Qt::LeftButton) {
        pressed_ = x;
        hasPanned_ = false;
    } else if (event->type() == QEvent::MouseMove && pressed_ && zoom_ && (hasPanned_ || std::abs(x - *pressed_) > 4)) {
        hasPanned_ = true;
        moveView(0, 1, x - *pressed_);
        pressed_ = x;
    } else if (event->type() == QEvent::MouseButtonRelease && std::exchange(pressed_, std::nullopt) && !hasPanned_) {
        clickAt(pointer->position());
    }
    return QwtPlot::eventFilter(watched, event);
}

std::string Plot::csv() const {
    std::string lines = csvLine({"series", content_.x.title.isEmpty() ? "x" : content_.x.title.toStdString(),
                                 content_.y.title.isEmpty() ? "y" : content_.y.title.toStdString()});
    for (const Series& series : content_.series)
        for (const QPointF& point : series.style == Style::Guide ? QPolygonF() : series.points)
            lines += csvLine({series.title.toStdString(), formatted("{}", point.x()), formatted("{}", point.y())});
    return lines;
}

FileOffer Plot::offer(const QString& ending, Plot* below) {
    const QList<Plot*> plots = below != nullptr ? QList{this, below} : QList{this};
    const auto draw = [plots](const QString& path) {
        const QSize size(720, 420);
        const int scale = isSvg(path) ? 1 : 2;
        const QSize whole(size.width(), size.height() * static_cast<int>(plots.size()));
        return pictureBytes(path, whole * scale, theme().base, [&](QPainter& painter) {
            painter.scale(scale, scale);
            QwtPlotRenderer renderer;
            renderer.setDiscardFlag(QwtPlotRenderer::DiscardBackground);
            for (QRect area(QPoint(), size); Plot* plot : plots) {
                plot->showTitles(true);
                renderer.render(plot, &painter, area.adjusted(10, 10, -10, -10));
                plot->showTitles(false);
                area.translate(0, size.height());
            }
        });
    };
    const auto rows = [this, below] { return csv() + (below != nullptr ? below->csv() : ""); };
    return {"Save Plot", ending + ".png", "PNG pictures (*.png);;SVG drawings (*.svg);;CSV files (*.csv)",
            [rows, draw](const QString& path) {
                return [bytes = path.endsWith(".csv", Qt::CaseInsensitive) ? rows() : draw(path)] { return bytes; };
            }};
}

}  // namespace ql

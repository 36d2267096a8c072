#include "views/graph/scene.h"

#include <QFontMetricsF>
#include <QPainter>
#include <QPainterPath>
#include <unordered_map>

#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr double kHeader = 24;
constexpr double kLine = 15;
constexpr double kPad = 8;
constexpr double kBadgeRoom = 44;  // always reserved, so that a precision edit moves nothing
constexpr double kWidest = 240;
constexpr double kRadius = 5;
constexpr double kLeastZoomForText = 0.35;

QFont sized(QFont font, int pixels, bool bold) {
    font.setPixelSize(pixels);
    font.setBold(bold);
    font.setHintingPreference(QFont::PreferNoHinting);  // widths then scale with the zoom
    return font;
}

/// A large graph repeats few strings, and measuring is slow.
class Ruler {
public:
    explicit Ruler(const QFont& font) : metrics_(font) {}

    double operator()(const std::string& words) {
        const auto [entry, isNew] = widths_.try_emplace(words);
        if (isNew) entry->second = std::ceil(metrics_.horizontalAdvance(qt(words)));
        return entry->second;
    }

private:
    QFontMetricsF metrics_;
    std::unordered_map<std::string, double> widths_;
};

void drawWords(QPainter& painter, const QRectF& rect, const QString& words, Qt::Alignment alignment = Qt::AlignLeft) {
    painter.drawText(rect, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextSingleLine,
                     QFontMetricsF(painter.font()).elidedText(words, Qt::ElideMiddle, rect.width() + 1));
}

/// Far ends are pulled in to the view: a rasteriser loses precision on very long lines.
QPainterPath pathOf(const std::vector<layout::Point>& route, const QRectF& visible) {
    QPainterPath path;
    for (size_t i = 1; i < route.size(); ++i) {
        const layout::Point from = route[i - 1];
        const layout::Point to = route[i];
        if (to.y < visible.top() || from.y > visible.bottom()) continue;
        if (from.x == to.x) {
            path.moveTo(from.x, std::max(from.y, visible.top()));
            path.lineTo(to.x, std::min(to.y, visible.bottom()));
        } else {
            const double end = to.y - (i + 1 == route.size() ? 5 : 0);  // leaves the arrowhead upright
            path.moveTo(from.x, from.y);
            path.cubicTo(from.x, (from.y + end) / 2 + 4, to.x, (from.y + end) / 2 - 4, to.x, end);
        }
    }
    return path;
}

bool isVisible(const std::vector<layout::Point>& route, const QRectF& visible) {
    if (route.back().y < visible.top() || route.front().y > visible.bottom()) return false;
    const auto [left, right] = std::ranges::minmax(route, {}, &layout::Point::x);
    return right.x >= visible.left() && left.x <= visible.right();
}

}  // namespace

Scene::Scene(const Model& model, GraphId graph, const QFont& font)
    : diagram_(model, graph),
      boxes_(model.nodes.size(), -1),
      title_(sized(font, 12, true)),
      small_(sized(font, 11, false)),
      badge_(sized(font, 9, true)) {
    Ruler titleWidth(title_);
    Ruler lineWidth(small_);
    std::vector<layout::Size> sizes;
    for (const Diagram::Box& box : diagram_.boxes) {
        if (box.node.valid()) boxes_[box.node] = static_cast<int>(sizes.size());
        double width = titleWidth(box.title) + (box.node.valid() ? kBadgeRoom : kPad);
        for (const std::string& line : box.lines) width = std::max(width, lineWidth(line));
        sizes.push_back({std::min(2 * std::ceil(width / 2) + 2 * kPad, kWidest),
                         kHeader + (box.lines.empty() ? 0 : static_cast<double>(box.lines.size()) * kLine + 6)});
    }
    drawing_ = layout::arrange(sizes, diagram_.edges);
}

QRectF Scene::rectOf(int box) const {
    const layout::Rect& rect = drawing_.boxes[box];
    return {rect.x, rect.y, rect.width, rect.height};
}

QRectF Scene::bounds() const {
    const layout::Rect& rect = drawing_.bounds;
    return QRectF(rect.x, rect.y, rect.width, rect.height).adjusted(-50, -24, 50, 24);
}

int Scene::boxAt(QPointF point) const {
    for (int box = 0; box < boxCount(); ++box)
        if (rectOf(box).contains(point)) return box;
    return -1;
}

QColor Scene::colourOf(int index, const Look& look) const {
    const Diagram::Box& box = diagram_.boxes[index];
    if (look.colouring == Colouring::Error) {
        const std::optional<double> sqnr =
            look.snapshot.accumulatedSqnr(box.node.valid() ? look.snapshot.open->resultOf(box.node) : box.tensor);
        return sqnr && *sqnr != HUGE_VAL ? errorColour(*sqnr) : theme().border;
    }
    if (!box.node.valid()) return theme().border;
    return look.colouring == Colouring::Precision ? precisionColour(look.snapshot.decisionOf(box.node).precision)
                                                  : familyColour(look.snapshot.model()[box.node]);
}

void Scene::paintEdges(QPainter& painter, const QRectF& visible, double zoom, const Look& look) const {
    const bool isDetailed = zoom >= kLeastZoomForText;
    std::vector<QLineF> lines;
    for (const bool highlighted : {false, true}) {
        const QColor colour = highlighted ? theme().accent : theme().faint;
        painter.setPen(QPen(colour, !isDetailed ? 0 : highlighted ? 1.8 : 1.1, Qt::SolidLine, Qt::FlatCap));
        lines.clear();
        for (size_t i = 0; i < diagram_.edges.size(); ++i) {
            const std::vector<layout::Point>& route = drawing_.routes[i];
            if (!isVisible(route, visible) ||
                highlighted != (look.selected[diagram_.edges[i].from] || look.selected[diagram_.edges[i].to]))
                continue;
            if (!isDetailed) {
                for (size_t k = 1; k < route.size() && (route.back().y - route.front().y) * zoom >= 1; ++k)
                    lines.emplace_back(route[k - 1].x, route[k - 1].y, route[k].x, route[k].y);
                continue;
            }
            painter.strokePath(pathOf(route, visible), painter.pen());
            const QPointF tip(route.back().x, route.back().y);
            QPainterPath arrow;
            arrow.addPolygon(QPolygonF{tip, tip + QPointF(-3.5, -7), tip + QPointF(3.5, -7)});
            painter.fillPath(arrow, colour);
        }
        painter.drawLines(lines.data(), static_cast<int>(lines.size()));
    }
}

void Scene::paintHeader(QPainter& painter, int index, const Look& look) const {
    const Diagram::Box& box = diagram_.boxes[index];
    const QRectF rect = rectOf(index);
    const QRectF header(rect.left() + kPad, rect.top(), rect.width() - 2 * kPad, kHeader);
    const QColor ink = textColourOn(colourOf(index, look));
    painter.setFont(title_);
    painter.setPen(ink);
    if (!box.node.valid()) return drawWords(painter, header, qt(box.title), Qt::AlignHCenter);
    drawWords(painter, header.adjusted(0, 0, -kBadgeRoom, 0), qt(box.title));

    const Decision decision = look.snapshot.decisionOf(box.node);
    const Support support = look.snapshot.open->support[box.node].support;
    const bool isLowered = decision.precision != Precision::Fp32;
    const QString words = support == Support::None       ? "?"
                          : isLowered                    ? precisionText(decision.precision).replace(" dyn", "d")
                          : support == Support::Fallback ? "ORT"
                          : decision.computes            ? "FP32"
                                                         : "";
    const QRectF badge(header.right() - 35, header.top() + 5, 38, kHeader - 10);
    painter.setFont(badge_);
    if (isLowered || support != Support::Native) {
        painter.setPen(Qt::NoPen);
        painter.setBrush(Qt::white);
        painter.drawRoundedRect(badge, 3, 3);
        painter.setPen(support == Support::None ? QColor(0xC62828) : precisionColour(decision.precision));
    } else {
        painter.setPen(QColor(ink.red(), ink.green(), ink.blue(), 170));
    }
    painter.drawText(badge, Qt::AlignCenter, words);
}

void Scene::paintBox(QPainter& painter, int index, const Look& look) const {
    const Diagram::Box& box = diagram_.boxes[index];
    const QRectF rect = rectOf(index);
    const double radius = box.node.valid() ? kRadius : kHeader / 2;
    if (!box.lines.empty()) {
        painter.setPen(theme().border);
        painter.setBrush(theme().isDark ? theme().window : theme().base);
        painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
        painter.fillRect(QRectF(rect.left(), rect.top() + kHeader / 2, rect.width(), kHeader / 2),
                         colourOf(index, look));
    }
    painter.setPen(Qt::NoPen);
    painter.setBrush(colourOf(index, look));
    painter.drawRoundedRect(QRectF(rect.topLeft(), QSizeF(rect.width(), kHeader)), radius, radius);
    if (look.selected[index]) {
        painter.setPen(QPen(theme().accent, 2.5));
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(rect.adjusted(-2.5, -2.5, 2.5, 2.5), radius + 2, radius + 2);
    }
    paintHeader(painter, index, look);
    painter.setFont(small_);
    painter.setPen(theme().text);
    QRectF line(rect.left() + kPad, rect.top() + kHeader + 3, rect.width() - 2 * kPad, kLine);
    for (const std::string& words : box.lines) {
        drawWords(painter, line, qt(words));
        line.translate(0, kLine);
    }
    if (!box.tensor.valid()) return;
    const QString shape =
        QFontMetricsF(small_).elidedText(qt(look.snapshot.model()[box.tensor].type.shapeText()), Qt::ElideMiddle, 130);
    const double width = QFontMetricsF(small_).horizontalAdvance(shape);
    const QRectF label(rect.center().x() - 5 - width, rect.bottom() + 4, width, 13);
    painter.fillRect(label, theme().canvas);
    painter.setPen(theme().faint);
    drawWords(painter, label, shape);
}

void Scene::paint(QPainter& painter, const QRectF& visible, double zoom, const Look& look) const {
    const bool isDetailed = zoom >= kLeastZoomForText;
    painter.setRenderHint(QPainter::Antialiasing, isDetailed);
    paintEdges(painter, visible, zoom, look);
    const QRectF reach = visible.adjusted(-20, -20, 130, 20);  // with each box's label
    QPointF last(HUGE_VAL, HUGE_VAL);
    for (int box = 0; box < boxCount(); ++box) {
        QRectF rect = rectOf(box);
        if (!rect.intersects(reach)) continue;
        if (isDetailed) {
            paintBox(painter, box, look);
        } else if (look.selected[box] ||
                   (rect.center() - last).manhattanLength() * zoom >= 1) {  // else it is on the same pixel
            last = rect.center();
            rect.setSize(rect.size().expandedTo(QSizeF(2, 1) / zoom));
            painter.fillRect(rect, look.selected[box] ? theme().accent : colourOf(box, look));
        }
    }
}

}  // namespace ql

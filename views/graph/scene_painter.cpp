#include "views/graph/scene_painter.h"

#include <QPainter>
#include <QPainterPath>
#include <unordered_set>

#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr double kRadius = 5;
constexpr double kLeastZoomForText = 0.4;
constexpr size_t kMostDetailed = 400;  // boxes in one frame, and twice as many strokes

bool isLit(const layout::Stroke& stroke, const std::vector<bool>& selected) {
    return (stroke.source >= 0 && selected[stroke.source]) || (stroke.target >= 0 && selected[stroke.target]);
}

/// In the scene's own coordinates, with text and curves.
class Detail {
public:
    Detail(const ScenePainter& look, QPainter& painter, const QRectF& visible)
        : look_(look), scene_(look.scene), painter_(painter), visible_(visible) {}

    void paintStroke(const layout::Stroke& stroke) {
        const bool lit = isLit(stroke, look_.selected);
        const QColor colour = lit ? theme().accent : theme().faint;
        const double width = lit ? 1.8 : 1.1;
        const QPointF flow = scene_.flow();
        const QPointF from(stroke.from.x, stroke.from.y);
        const QPointF tip(stroke.to.x, stroke.to.y);
        const QPointF to = tip - flow * (stroke.hasArrow ? 5 : 0);  // leaves the arrowhead upright
        if (from.x() == to.x() || from.y() == to.y()) {
            // Cut to the view: a rasteriser loses precision on very long lines.
            painter_.fillRect(
                QRectF(from, to).normalized().adjusted(-width / 2, -width / 2, width / 2, width / 2) & visible_,
                colour);
        } else {
            const QPointF bend = flow * (QPointF::dotProduct(to - from, flow) / 2 + 4);
            QPainterPath path(from);
            path.cubicTo(from + bend, to - bend, to);
            painter_.strokePath(path, QPen(colour, width, Qt::SolidLine, Qt::FlatCap));
        }
        if (!stroke.hasArrow) return;
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(colour);
        painter_.drawConvexPolygon(
            QPolygonF{tip, tip - 7 * flow + 3.5 * flow.transposed(), tip - 7 * flow - 3.5 * flow.transposed()});
    }

    /// Its title stays in view for as long as it does.
    void paintFrame(const Scene::Frame& frame) {
        const QRectF seen = frame.rect & visible_.adjusted(8, 8, -8, -8);
        if (seen.isEmpty()) return;
        QPainterPath path;
        path.addRoundedRect(frame.rect & visible_.adjusted(-20, -20, 20, 20), kRadius, kRadius);
        for (const int index : frame.strangers)
            if (scene_.rects[index].intersects(visible_))
                path.addRoundedRect(scene_.rects[index].adjusted(-5, -5, 5, 5) & frame.rect, kRadius, kRadius);
        painter_.setPen(translucent(theme().faint, 110));
        painter_.setBrush(translucent(theme().accent, 10));
        painter_.drawPath(path);
        const bool turns = scene_.options.isLeftToRight;
        const QFontMetricsF metrics(scene_.smallFont);
        const QString title =
            metrics.elidedText(frame.title, Qt::ElideLeft, (turns ? frame.rect.width() : frame.rect.height()) - 8);
        const double length = metrics.horizontalAdvance(title) + 4;
        painter_.save();
        painter_.translate(
            turns ? QPointF(std::min(seen.left() + 4, frame.rect.right() - length), frame.rect.top() + 13)
                  : QPointF(frame.rect.left() + 13, std::min(seen.top() + length + 2, frame.rect.bottom() - 4)));
        painter_.rotate(turns ? 0 : -90);
        write(scene_.smallFont, theme().faint, {}, title);
        painter_.restore();
    }

    void paintBox(int index) {
        const Diagram::Box& box = scene_.diagram.boxes[index];
        const QRectF rect = scene_.rects[index];
        const QColor colour = look_.tint.colours[index];
        const double radius = box.nodes.empty() ? Scene::kHeader / 2 : kRadius;
        if (!box.lines.empty()) {
            painter_.setPen(theme().border);
            painter_.setBrush(theme().isDark ? theme().window : theme().base);
            if (box.scope.valid())
                painter_.drawRoundedRect(rect.adjusted(4.5, 4.5, 3.5, 3.5), radius, radius);  // a stack
            painter_.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
            painter_.fillRect(QRectF(rect.left(), rect.top() + Scene::kHeader / 2, rect.width(), Scene::kHeader / 2),
                              colour);
        }
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(colour);
        painter_.drawRoundedRect(QRectF(rect.topLeft(), QSizeF(rect.width(), Scene::kHeader)), radius, radius);
        if (look_.selected[index]) {
            painter_.setPen(QPen(theme().accent, 2.5));
            painter_.setBrush(Qt::NoBrush);
            painter_.drawRoundedRect(rect.adjusted(-2.5, -2.5, 2.5, 2.5), radius + 2, radius + 2);
        }
        const Scene::Words& words = scene_.words[index];
        write(scene_.titleFont, textColourOn(colour),
              {rect.left() + Scene::kPad * (box.nodes.empty() ? 1.5 : 1), rect.top() + 16.5}, words.title);
        paintBadge(look_.tint.badges[index], {rect.right() - 43, rect.top() + 5, 38, Scene::kHeader - 10},
                   textColourOn(colour));
        if (const int rank = look_.tint.ranks[index]; rank != 0) {
            const QString mark = QString(rank > 0 ? "#%1" : "≈%1").arg(std::abs(rank));
            const double width = QFontMetricsF(scene_.titleFont).horizontalAdvance(mark);
            write(scene_.titleFont, rank > 0 ? theme().text : theme().faint,
                  rect.topLeft() + (scene_.options.isLeftToRight ? QPointF(2, -5) : QPointF(-6 - width, 16.5)), mark);
        }
        for (double y = rect.top() + Scene::kHeader + 14.5; const QString& line : words.lines) {
            write(scene_.smallFont, theme().text, {rect.left() + Scene::kPad, y}, line);
            y += Scene::kLine;
        }
    }

    /// The shape on one side of the outgoing edge, and the conversions on the other.
    void paintLabels(int index) {
        const QRectF rect = scene_.rects[index];
        const Scene::Words& words = scene_.words[index];
        const bool turns = scene_.options.isLeftToRight;
        const QRectF shape =
            turns ? QRectF(rect.right() + 6, rect.center().y() - 15, words.shapeWidth, 13)
                  : QRectF(rect.center().x() - 5 - words.shapeWidth, rect.bottom() + 5, words.shapeWidth, 13);
        painter_.fillRect(shape, theme().canvas);
        write(scene_.smallFont, theme().faint, shape.bottomLeft() - QPointF(0, 2.5), words.shape);
        if (words.conversions.isEmpty()) return;
        const QRectF mark(turns ? QPointF(rect.right() + 6, rect.center().y() + 3)
                                : QPointF(rect.center().x() + 5, rect.bottom() + 5),
                          QSizeF(words.conversionsWidth + 8, 13));
        painter_.setPen(Qt::NoPen);
        painter_.setBrush(familyColour(Family::Conversion));
        painter_.drawRoundedRect(mark, 3, 3);
        write(scene_.badgeFont, Qt::white, mark.bottomLeft() + QPointF(4, -3.5), words.conversions);
    }

private:
    void write(const QFont& font, const QColor& colour, QPointF baseline, const QString& words) {
        if (painter_.font() != font) painter_.setFont(font);
        painter_.setPen(colour);
        painter_.drawText(baseline, words);
    }

    void paintBadge(Badge badge, const QRectF& rect, QColor ink) {
        using Kind = Badge::Kind;
        if (badge.kind == Kind::None) return;
        const QString words = badge.kind == Kind::Broken     ? "?"
                              : badge.kind == Kind::Fallback ? "ORT"
                              : badge.kind == Kind::Mixed    ? "mixed"
                                                             : badgeText(badge.precision);
        ink.setAlpha(170);
        if (badge.kind != Kind::Faint) {
            const QColor fill = badge.kind == Kind::Broken  ? theme().error
                                : badge.kind == Kind::Mixed ? QColor(kMixedColour)
                                                            : precisionColour(badge.precision);
            painter_.setPen(Qt::white);
            painter_.setBrush(fill);
            painter_.drawRoundedRect(rect.adjusted(-0.5, -0.5, 0.5, 0.5), 3, 3);
            ink = textColourOn(fill);
        }
        double& width = badgeWidths_[words];
        if (width == 0) width = QFontMetricsF(scene_.badgeFont).horizontalAdvance(words);
        write(scene_.badgeFont, ink, {rect.center().x() - width / 2, rect.bottom() - 3.7}, words);
    }

    const ScenePainter& look_;
    const Scene& scene_;
    QPainter& painter_;
    QRectF visible_;
    std::map<QString, double> badgeWidths_;
};

/// The part of a line that lies within an area.
QLineF cutTo(QLineF line, const QRectF& area) {
    double first = 0;
    double last = 1;
    for (const auto& [start, delta, low, high] : {std::tuple(line.x1(), line.dx(), area.left(), area.right()),
                                                  {line.y1(), line.dy(), area.top(), area.bottom()}}) {
        if (delta == 0) continue;
        first = std::max(first, std::min((low - start) / delta, (high - start) / delta));
        last = std::min(last, std::max((low - start) / delta, (high - start) / delta));
    }
    return first < last ? QLineF(line.pointAt(first), line.pointAt(last)) : QLineF();
}

uint64_t keyOf(QPoint a, QPoint b, bool flag) {
    uint64_t key = flag ? 1 : 0;
    for (const int each : {a.x(), a.y(), b.x(), b.y()}) key = key << 15 | (each & 0x7FFF);
    return key;
}

/// In whole pixels, and each of those once.
void paintPlainStrokes(const ScenePainter& look, QPainter& painter, const std::vector<int>& strokes,
                       const QTransform& toDevice, const QRect& area) {
    std::unordered_set<uint64_t> drawn;
    std::array<std::vector<QLine>, 2> lines;
    for (const int index : strokes) {
        const layout::Stroke& stroke = look.scene.strokes[index];
        const QLine line =
            cutTo(toDevice.map(QLineF(stroke.from.x, stroke.from.y, stroke.to.x, stroke.to.y)), area).toLine();
        const bool lit = isLit(stroke, look.selected);
        if (!line.isNull() && drawn.insert(keyOf(line.p1(), line.p2(), lit)).second) lines[lit ? 1 : 0].push_back(line);
    }
    for (const size_t lit : {0, 1}) {
        painter.setPen(QPen(lit == 1 ? theme().accent : theme().faint, 0));
        painter.drawLines(lines[lit].data(), static_cast<int>(lines[lit].size()));
    }
}

void paintPlainBoxes(const ScenePainter& look, QPainter& painter, const std::vector<int>& boxes,
                     const QTransform& toDevice) {
    std::unordered_set<uint64_t> drawn;
    for (const bool lit : {false, true}) {
        for (const int index : boxes) {
            if (look.selected[index] != lit) continue;
            const QRectF exact = toDevice.mapRect(look.scene.rects[index]);
            QRect rect(QPoint(), exact.size().toSize().expandedTo({2, 2}));
            rect.moveCenter(exact.center().toPoint());
            if (drawn.insert(keyOf(rect.topLeft(), rect.bottomRight(), lit)).second)
                painter.fillRect(rect, lit ? theme().accent : QColor(look.tint.colours[index]));
        }
    }
}

}  // namespace

void ScenePainter::paint(QPainter& painter, const QTransform& toDevice, const QRect& area) const {
    const double zoom = std::min(toDevice.m11(), toDevice.m22());
    const double pixel = 1 / std::max(toDevice.m11(), toDevice.m22());
    const QRectF visible = toDevice.inverted().mapRect(QRectF(area)).adjusted(-8, -8, 8, 8);
    const std::vector<int> strokes = scene.strokesIn(visible, pixel);
    const std::vector<int> boxes = scene.boxesIn(visible.adjusted(-140, -20, 140, 20), pixel);  // with their labels
    const bool isDetailed = zoom >= kLeastZoomForText && (keepsDetail || boxes.size() <= kMostDetailed);
    const bool hasCurves = isDetailed && (keepsDetail || strokes.size() <= 2 * kMostDetailed);
    if (!hasCurves) paintPlainStrokes(*this, painter, strokes, toDevice, area);
    if (!isDetailed) return paintPlainBoxes(*this, painter, boxes, toDevice);

    painter.save();
    painter.setTransform(toDevice, true);
    painter.setRenderHint(QPainter::Antialiasing);
    Detail detail(*this, painter, visible);
    for (const Scene::Frame& frame : scene.frames) detail.paintFrame(frame);
    for (const bool lit : {false, true})
        for (const int index : strokes)
            if (hasCurves && isLit(scene.strokes[index], selected) == lit) detail.paintStroke(scene.strokes[index]);
    for (const int index : boxes) detail.paintLabels(index);
    for (const int index : boxes) detail.paintBox(index);
    painter.restore();
}

}  // namespace ql

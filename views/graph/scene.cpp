#include "views/graph/scene.h"

#include <QFontMetricsF>
#include <unordered_map>

namespace ql {
namespace {

constexpr double kWidestText = 224;
constexpr double kWidestShape = 130;
constexpr size_t kMostLetters = 20;  // of an operator and its module, for both to fit in a box's title

QFont sized(QFont font, int pixels, bool bold) {
    font.setPixelSize(pixels);
    font.setBold(bold);
    font.setHintingPreference(QFont::PreferNoHinting);  // widths then scale with the zoom
    return font;
}

/// A large graph repeats few strings, and measuring is slow.
class Ruler {
public:
    Ruler(const QFont& font, double widest) : metrics_(font), widest_(widest) {}

    /// The words on one line, cut to fit, and their width.
    const std::pair<QString, double>& operator()(const std::string& words) {
        constexpr qsizetype kLongest = 120;
        const auto [entry, isNew] = known_.try_emplace(words);
        if (!isNew) return entry->second;
        QString line = qt(words).replace('\n', ' ');
        if (line.size() > kLongest) line = line.left(kLongest / 2) + line.right(kLongest / 2);
        double width = metrics_.horizontalAdvance(line);
        if (width > widest_)
            width = metrics_.horizontalAdvance(line = metrics_.elidedText(line, Qt::ElideMiddle, widest_));
        return entry->second = {line, std::ceil(width)};
    }

private:
    QFontMetricsF metrics_;
    double widest_;
    std::unordered_map<std::string, std::pair<QString, double>> known_;
};

/// `batch×seq…×384`: a symbol only has to be told from the others.
std::string briefShape(const std::string& shape) {
    constexpr qsizetype kLongest = 6;
    QStringList axes = qt(shape).split("×");
    for (QString& axis : axes) {
        if (axis.size() <= kLongest || axis.front().isDigit() || axis.front() == '(') continue;
        axis = axis[kLongest - 1] == '_' ? axis.left(kLongest - 1) : axis.left(3) + "…";
    }
    return axes.join("×").toStdString();
}

layout::Rect plainRect(const QRectF& rect) { return {rect.x(), rect.y(), rect.width(), rect.height()}; }

}  // namespace

Scene::Scene(std::shared_ptr<const OpenModel> source, SceneOptions chosen, const QFont& font)
    : open(std::move(source)),
      options(std::move(chosen)),
      titleFont(sized(font, 12, true)),
      smallFont(sized(font, 11, false)),
      badgeFont(sized(font, 9, true)),
      diagram(model(), &open->scopes,
              options.exported ? DiagramOptions{.graph = options.diagram.graph,
                                                .foldsConversions = false,
                                                .hidesShapes = options.diagram.hidesShapes}
                               : options.diagram) {
    // Left to right is top down, mirrored in the diagonal, and either way each box takes room for its label.
    const bool turns = options.isLeftToRight;
    const std::vector<layout::Size> sizes = measure();
    std::vector<layout::Size> taken = sizes;
    for (size_t i = 0; i < sizes.size(); ++i) {
        const double label = std::max(words[i].shapeWidth, words[i].conversionsWidth);
        taken[i] = turns ? layout::Size{sizes[i].height, sizes[i].width + std::max(label - 8, 0.0)}
                         : layout::Size{std::max(sizes[i].width, 2 * label - 6), sizes[i].height};
    }
    layout::Drawing drawing = layout::arrange(taken, diagram.edges);
    for (size_t i = 0; i < sizes.size(); ++i) {
        layout::Rect& box = drawing.boxes[i];
        const layout::Size own = turns ? layout::Size{sizes[i].height, sizes[i].width} : sizes[i];
        box = {box.x + (box.width - own.width) / 2, box.y, own.width, own.height};
    }
    for (size_t i = 0; i < diagram.edges.size(); ++i) {
        const layout::Rect& from = drawing.boxes[diagram.edges[i].from];
        const layout::Rect& to = drawing.boxes[diagram.edges[i].to];
        drawing.routes[i].front().y = from.y + from.height;
        drawing.routes[i].back().x =
            std::clamp(drawing.routes[i].back().x, to.x + 0.2 * to.width, to.x + 0.8 * to.width);
    }
    strokes = layout::strokesOf(drawing, diagram.edges);

    std::vector<layout::Rect> areas;
    areas.reserve(strokes.size());
    for (size_t i = 0; i < sizes.size(); ++i) {
        const layout::Rect& box = drawing.boxes[i];
        areas.push_back(plainRect(
            rects.emplace_back(turns ? box.y : box.x, turns ? box.x : box.y, sizes[i].width, sizes[i].height)));
    }
    boxIndex_ = layout::SpatialIndex(areas);
    areas.clear();
    for (layout::Stroke& stroke : strokes) {
        if (turns)
            std::tie(stroke.from, stroke.to) =
                std::pair<layout::Point, layout::Point>({stroke.from.y, stroke.from.x}, {stroke.to.y, stroke.to.x});
        areas.push_back(
            plainRect(QRectF(QPointF(stroke.from.x, stroke.from.y), QPointF(stroke.to.x, stroke.to.y)).normalized()));
    }
    strokeIndex_ = layout::SpatialIndex(areas);
    const layout::Rect& all = drawing.bounds;
    bounds = turns ? QRectF(all.y, all.x, all.height, all.width).adjusted(-24, -24, 40, 24)
                   : QRectF(all.x, all.y, all.width, all.height).adjusted(-70, -24, 70, 24);
    addFrames();
}

std::vector<layout::Size> Scene::measure() {
    Ruler title(titleFont, kWidestText - kBadgeRoom);
    Ruler line(smallFont, kWidestText);
    Ruler shape(smallFont, kWidestShape);
    Ruler mark(badgeFont, kWidestShape);
    const ModelSizes& tensorSizes = options.sizes ? *options.sizes : *open->declaredSizes;
    std::unordered_map<std::string, std::string> briefShapes;
    std::vector<layout::Size> sizes;
    sizes.reserve(diagram.boxes.size());
    for (const Diagram::Box& box : diagram.boxes) {
        const std::string leaf = open->labels.has(box.node()) ? open->leafOf(box.node()) : "";
        const auto& [heading, headingWidth] =
            title(leaf.empty() || box.title.size() + leaf.size() > kMostLetters ? box.title : box.title + " · " + leaf);
        Words& fitted = words.emplace_back(heading);
        double width = headingWidth + (box.nodes.empty() ? kPad : kBadgeRoom);
        for (const std::string& each : box.lines) {
            fitted.lines.push_back(line(each).first);
            width = std::max(width, line(each).second);
        }
        if (box.tensor.valid()) {
            const std::string whole = tensorSizes.shapeText(model(), box.tensor);
            const auto [brief, isNew] = briefShapes.try_emplace(whole);
            if (isNew) brief->second = briefShape(whole);
            std::tie(fitted.shape, fitted.shapeWidth) = shape(brief->second);
        }
        std::tie(fitted.conversions, fitted.conversionsWidth) = mark(box.conversions);
        sizes.push_back({2 * std::ceil(width / 2) + 2 * kPad,
                         kHeader + (box.lines.empty() ? 0 : static_cast<double>(box.lines.size()) * kLine + 6)});
    }
    return sizes;
}

NodeId Scene::sourceOf(NodeId id) const {
    const NodeId origin = model().originOf(id);
    return open->model->nodes.has(origin) ? origin : NodeId();
}

int Scene::firstLayerBox() const {
    const auto isMain = [&](NodeId id) { return sourceOf(id).valid() && !open->scopes.isAuxiliary[sourceOf(id)]; };
    const auto found = std::ranges::find_if(
        diagram.boxes, [&](const Diagram::Box& box) { return std::ranges::any_of(box.nodes, isMain); });
    return found != diagram.boxes.end() ? static_cast<int>(found - diagram.boxes.begin()) : 0;
}

int Scene::boxAt(QPointF point) const {
    const std::vector<int> found = boxIndex_.find({point.x(), point.y()});
    return found.empty() ? -1 : found.front();
}

std::vector<int> Scene::boxesIn(const QRectF& area, double grain) const {
    return boxIndex_.find(plainRect(area), grain);
}
std::vector<int> Scene::strokesIn(const QRectF& area, double grain) const {
    return strokeIndex_.find(plainRect(area), grain);
}

}  // namespace ql

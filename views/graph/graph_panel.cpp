#include "views/graph/graph_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QMenu>
#include <QToolButton>

#include "core/model/labels.h"
#include "views/controls.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

GraphPanel::GraphPanel()
    : view_(new GraphView),
      trail_(new QLabel),
      colouring_(new QComboBox),
      legend_(new LegendStrip([this] { return view_->tint().legend; })) {
    buildActions();
    buildBar();
    connect(colouring_, &QComboBox::currentIndexChanged, this, &GraphPanel::retint);
    connect(&jobs_, &Jobs::failed, this, &GraphPanel::reportFailure);
    connect(view_, &GraphView::activated, this, &GraphPanel::activate);
    connect(view_, &GraphView::historyWanted, this, &GraphPanel::travel);
    connect(view_, &GraphView::selected, this, [this](const Selection& selection) { selection_ = selection; });
    connect(trail_, &QLabel::linkActivated, this, [this](const QString& link) {
        const int index = link.mid(1).toInt();
        if (link.startsWith('s')) return fold({index});
        for (GraphId before; diagram_.graph != GraphId{index} && diagram_.graph != before;) {
            before = diagram_.graph;
            selection_ = {};
            goUp();
        }
    });
}

void GraphPanel::buildActions() {
    const auto add = [this](const QString& title, const QKeySequence& keys, const std::function<void()>& act,
                            bool isSwitch = false) {
        auto* action = new QAction(title, this);
        action->setShortcut(keys);
        action->setCheckable(isSwitch);
        action->setObjectName(action->iconText());
        connect(action, &QAction::triggered, this, act);
        actions_ << action;
        return action;
    };
    const auto redraw = [this] {
        DiagramOptions diagram = diagram_;
        diagram.foldsScopes = blocks_->isChecked();
        diagram.hidesShapes = !shapes_->isChecked();
        diagram.foldsConversions = !conversions_->isChecked();
        diagram.foldsPorts = !ports_->isChecked();
        rearrange(diagram);
    };
    back_ = add("&Back", QKeySequence("Alt+Left"), [this] { travel(-1); });
    forward_ = add("For&ward", QKeySequence("Alt+Right"), [this] { travel(1); });
    add("Fold Block, or &Leave Body", QKeySequence("Alt+Up"), [this] { goUp(); });
    add("&Unfold Block, or Enter Body", QKeySequence("Alt+Down"), [this] { activate(view_->current(), -1); });
    blocks_ = add("Fold &Scopes into Blocks", QKeySequence("Ctrl+B"), redraw, true);
    sideways_ = add("Left to &Right", QKeySequence("Ctrl+K"), redraw, true);
    shapes_ = add("Shape &Arithmetic", {}, redraw, true);
    conversions_ = add("&Q, DQ and Cast Nodes", {}, redraw, true);
    ports_ = add("Each &Port of a Cache", {}, redraw, true);
    exported_ = add("As It Will Be &Exported", QKeySequence("Ctrl+L"), redraw, true);
    for (QAction* action : actions_) action->setEnabled(false);  // until there is a model
    shapes_->setChecked(true);
    back_->setIcon(icon(Icon::Back));
    forward_->setIcon(icon(Icon::Forward));
    blocks_->setIconText("Blocks");
}

void GraphPanel::buildBar() {
    trail_->setObjectName("trail");
    trail_->setTextFormat(Qt::RichText);
    trail_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    colouring_->setObjectName("colouring");
    for (const char* name : kColouringNames) colouring_->addItem(name);
    QLabel* title = plainLabel("&Colour");
    title->setBuddy(colouring_);
    QToolButton* shown = menuButton("Show");
    shown->menu()->addActions({sideways_, shapes_, conversions_, ports_, exported_});

    auto* bar = new QHBoxLayout;
    bar->setContentsMargins(4, 2, 8, 2);
    bar->setSpacing(4);
    bar->addWidget(actionButton(back_));
    bar->addWidget(actionButton(forward_));
    bar->addWidget(trail_, 1);
    for (QWidget* widget : std::array<QWidget*, 4>{actionButton(blocks_), shown, title, colouring_})
        bar->addWidget(widget);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(bar);
    column->addWidget(view_, 1);
    column->addWidget(legend_);
}

void GraphPanel::addToBar(QAction* action) {
    static_cast<QBoxLayout*>(layout()->itemAt(0))->insertWidget(0, actionButton(action, "show" + action->iconText()));
}

DiagramOptions GraphPanel::optionsFor(GraphId graph) const {
    DiagramOptions diagram = DiagramOptions::suiting(snapshot_.open->scopes, graph);
    diagram.hidesShapes = diagram_.hidesShapes;
    diagram.foldsConversions = diagram_.foldsConversions;
    return diagram;
}

void GraphPanel::show(const Snapshot& snapshot) {
    const bool isNew = snapshot.open != snapshot_.open;
    snapshot_ = snapshot;
    if (isNew) {
        selection_ = {};
        for (QAction* action : actions_) action->setEnabled(true);
        behind_.clear();
        ahead_.clear();
        view_->setScene(nullptr, {});
        return request(optionsFor(kMainGraph));
    }
    if ((exported_->isChecked() && requested_.exported != snapshot.outcome) ||
        requested_.sizes != snapshot.measuredSizes)
        rearrange(diagram_);
    retint();
}

void GraphPanel::request(const DiagramOptions& diagram, const std::function<void()>& arrive) {
    constexpr size_t kQuick = 1000;  // nodes that take less than a frame
    diagram_ = diagram;
    requested_ = {diagram, sideways_->isChecked(), exported_->isChecked() ? snapshot_.outcome : nullptr,
                  snapshot_.measuredSizes};
    blocks_->setChecked(diagram.foldsScopes);
    blocks_->setEnabled(!snapshot_.open->scopes[Scopes::rootOf(diagram.graph)].children.empty() &&
                        !exported_->isChecked());
    shapes_->setChecked(!diagram.hidesShapes);
    conversions_->setChecked(!diagram.foldsConversions);
    ports_->setChecked(!diagram.foldsPorts);
    back_->setEnabled(!behind_.empty());
    forward_->setEnabled(!ahead_.empty());
    const auto build = [this, arrive, open = snapshot_.open, options = requested_, font = font()] {
        return [this, arrive, scene = std::make_shared<const Scene>(open, options, font)] {
            adopt(scene);
            if (arrive) arrive();
        };
    };
    if (snapshot_.model().nodes.size() > kQuick)
        return jobs_.start(Lane::Draw, {}, [build](const Jobs::Context& job) { job.post(build()); });
    jobs_.drop(Lane::Draw);
    try {
        build()();
    } catch (const std::exception& failure) {
        reportFailure(qt(messageOf(failure)));
    }
}

void GraphPanel::reportFailure(const QString& cause) { emit failed("the graph cannot be drawn: " + cause); }

void GraphPanel::rearrange(const DiagramOptions& diagram, NodeId anchor) {
    const ScenePtr& scene = view_->scene();
    if (!scene) return request(diagram);
    if (!anchor.valid()) {  // the selection if it is in view, or else what is nearest to the middle
        double nearest = HUGE_VAL;
        for (int box = 0; box < scene->boxCount(); ++box) {
            const double distance = box == view_->current() && view_->isInView(box)
                                        ? -1
                                        : (scene->rects[box].center() - view_->camera().centre).manhattanLength();
            if (distance < nearest && !scene->diagram.boxes[box].nodes.empty())
                std::tie(nearest, anchor) =
                    std::pair(distance, scene->sourceOf(scene->diagram.boxes[box].nodes.front()));
        }
    }
    const bool stays = scene->boxOf(anchor) >= 0 && view_->isInView(scene->boxOf(anchor)) &&
                       scene->options.isLeftToRight == sideways_->isChecked();
    const QPointF offset = stays ? view_->camera().centre - scene->rects[scene->boxOf(anchor)].center() : QPointF();
    request(diagram, [this, anchor, offset, zoom = view_->camera().zoom] {
        if (const int box = view_->scene()->boxOf(anchor); box >= 0)
            view_->setCamera({view_->scene()->rects[box].center() + offset, zoom});
    });
}

void GraphPanel::adopt(const ScenePtr& scene) {
    view_->setScene(scene, Tint(*scene, snapshot_, static_cast<Colouring>(colouring_->currentIndex())));
    view_->select(selection_);
    legend_->update();
    showTrail();
}

void GraphPanel::colourBy(Colouring colouring) { colouring_->setCurrentIndex(static_cast<int>(colouring)); }

void GraphPanel::retint() {
    if (view_->scene())
        view_->setTint(Tint(*view_->scene(), snapshot_, static_cast<Colouring>(colouring_->currentIndex())));
    legend_->update();
    showTrail();
}

/// The bodies that lead to this graph, and then the unfolded scopes around the selection.
void GraphPanel::showTrail() {
    constexpr int kMostShown = 4;
    if (!snapshot_.open) return;
    const OpenModel& open = *snapshot_.open;
    QStringList parts;
    const auto prepend = [&](const QString& link, const QString& words) {
        const QString safe = fontMetrics().elidedText(words, Qt::ElideMiddle, 130).toHtmlEscaped();
        parts.prepend(link.isEmpty() ? safe
                                     : QString("<a href='%1' style='color:%2; text-decoration:none'>%3</a>")
                                           .arg(link, theme().accent.name(), safe));
    };
    if (!selection_.nodes.empty() && snapshot_.model()[selection_.nodes.back()].graph == diagram_.graph)
        for (ScopeId scope = open.scopes.of[selection_.nodes.back()];
             scope.valid() && open.scopes[scope].parent.valid(); scope = open.scopes[scope].parent)
            if (diagram_.foldsScopes && diagram_.unfolded.contains(scope))
                prepend(QString("s%1").arg(scope.index), qt(open.scopes.titleOf(scope)));
    for (GraphId graph = diagram_.graph;; graph = snapshot_.model()[snapshot_.model()[graph].owner].graph) {
        prepend(graph == diagram_.graph ? "" : QString("g%1").arg(graph.index),
                graph != kMainGraph      ? qt(snapshot_.model()[snapshot_.model()[graph].owner].op + " " +
                                              bodyName(snapshot_.model(), graph))
                : exported_->isChecked() ? "Export"
                                         : "Model");
        if (graph == kMainGraph) break;
    }
    if (parts.size() > kMostShown) parts = QStringList{parts.first(), "…"} + parts.last(kMostShown - 2);
    trail_->setText(parts.join(" › "));
}

void GraphPanel::select(const Selection& selection) {
    const bool isNew = std::exchange(selection_, selection).nodes != selection.nodes;
    view_->select(selection);
    showTrail();
    if (!isNew || selection.nodes.empty()) return;
    const NodeId node = selection.nodes.back();
    const GraphId graph = snapshot_.model()[node].graph;
    const Scopes& scopes = snapshot_.open->scopes;
    DiagramOptions diagram = graph == diagram_.graph ? diagram_ : optionsFor(graph);
    for (ScopeId scope = scopes.of[node]; scope.valid() && diagram.foldsScopes && selection.nodes.size() == 1;
         scope = scopes[scope].parent)
        if (scopes[scope].parent.valid()) diagram.unfolded.insert(scope);
    const auto reveal = [this] {
        if (view_->current() >= 0) view_->reveal(view_->current());
    };
    if (diagram == diagram_ && (view_->current() < 0 || !view_->scene() || view_->isInView(view_->current()))) return;
    remember();
    diagram == diagram_ ? reveal() : request(diagram, reveal);
}

void GraphPanel::activate(int box, int line) {
    if (box < 0 || !view_->scene()) return;
    const ScenePtr scene = view_->scene();
    const Diagram::Box& shown = scene->diagram.boxes[box];
    if (shown.ports > 0) {
        remember();
        return ports_->trigger();
    }
    if (shown.scope.valid()) {
        remember();
        DiagramOptions diagram = diagram_;
        diagram.unfolded.insert(shown.scope);
        return rearrange(diagram, shown.nodes.front());
    }
    const std::vector<GraphId> bodies =
        shown.node().valid() ? scene->model()[shown.node()].subgraphs() : std::vector<GraphId>();
    if (bodies.empty()) return;
    remember();
    const int64_t firstLine = std::ssize(shown.lines) - std::ssize(bodies);
    request(optionsFor(bodies[std::clamp<int64_t>(line - firstLine, 0, std::ssize(bodies) - 1)]));
}

void GraphPanel::fold(ScopeId scope) {
    const Scopes& scopes = snapshot_.open->scopes;
    remember();
    DiagramOptions diagram = diagram_;
    if (!diagram.foldsScopes)  // all else stays as it is
        for (const ScopeId each : scopes.all.ids()) diagram.unfolded.insert(each);
    diagram.foldsScopes = true;
    diagram.unfolded.erase(scope);
    rearrange(diagram, selection_.nodes.empty() ? NodeId() : selection_.nodes.back());
}

void GraphPanel::goUp() {
    const Scopes& scopes = snapshot_.open->scopes;
    if (view_->scene() && view_->current() >= 0 && !selection_.nodes.empty() && !exported_->isChecked()) {
        const Diagram::Box& box = view_->scene()->diagram.boxes[view_->current()];
        const ScopeId around = box.scope.valid() ? scopes[box.scope].parent : scopes.of[selection_.nodes.back()];
        if (around.valid() && scopes[around].parent.valid()) return fold(around);
    }
    const NodeId owner = snapshot_.model()[diagram_.graph].owner;
    if (!owner.valid()) return;
    remember();
    request(optionsFor(snapshot_.model()[owner].graph), [this, owner] {
        if (view_->scene()->boxOf(owner) >= 0) view_->reveal(view_->scene()->boxOf(owner));
    });
}

void GraphPanel::remember() {
    constexpr size_t kMostPlaces = 50;
    if (behind_.size() == kMostPlaces) behind_.erase(behind_.begin());
    behind_.push_back({diagram_, sideways_->isChecked(), view_->camera()});
    ahead_.clear();
    back_->setEnabled(true);
    forward_->setEnabled(false);
}

void GraphPanel::travel(int step) {
    std::vector<Place>& from = step < 0 ? behind_ : ahead_;
    if (from.empty()) return;
    (step < 0 ? ahead_ : behind_).push_back({diagram_, sideways_->isChecked(), view_->camera()});
    const Place place = from.back();
    from.pop_back();
    sideways_->setChecked(place.isLeftToRight);
    request(place.diagram, [this, camera = place.camera] { view_->setCamera(camera); });
}

}  // namespace ql

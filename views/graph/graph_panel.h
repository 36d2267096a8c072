#pragma once

#include "views/graph/graph_view.h"
#include "views/jobs.h"

class QComboBox;
class QLabel;

namespace ql {

/// Decides which scene the graph shows and how it is coloured, and remembers where the user has been.
class GraphPanel : public QWidget {
    Q_OBJECT

public:
    GraphPanel();

    GraphView& view() const { return *view_; }
    /// For a menu: back and forward, then the switches and the folding.
    QList<QAction*> viewActions() const { return actions_; }
    /// Puts a button at the start of the bar above the graph.
    void addToBar(QAction* action);
    bool isBusy() const { return jobs_.isBusy(); }

    void show(const Snapshot& snapshot);
    void colourBy(Colouring colouring);
    /// Goes to the selection, in whichever graph or block it is, unless it was made here.
    void select(const Selection& selection);

signals:
    void failed(const QString& message);

private:
    struct Place {
        DiagramOptions diagram;
        bool isLeftToRight;
        GraphView::Camera camera;
    };

    void buildActions();
    void buildBar();
    void reportFailure(const QString& cause);
    /// `arrive` places the camera, once the scene is there.
    void request(const DiagramOptions& diagram, const std::function<void()>& arrive = {});
    /// Like request(), but keeps a node where it is on the screen.
    void rearrange(const DiagramOptions& diagram, NodeId anchor = {});
    void adopt(const ScenePtr& scene);
    void retint();
    void showTrail();

    DiagramOptions optionsFor(GraphId graph) const;
    void activate(int box, int line);
    void fold(ScopeId scope);
    void goUp();
    void remember();
    void travel(int step);

    Snapshot snapshot_;
    Selection selection_;
    DiagramOptions diagram_;
    std::vector<Place> behind_, ahead_;
    SceneOptions requested_;

    GraphView* view_;
    QLabel* trail_;
    QComboBox* colouring_;
    QWidget* legend_;
    QList<QAction*> actions_;
    QAction *back_ = nullptr, *forward_ = nullptr, *blocks_ = nullptr, *sideways_ = nullptr, *shapes_ = nullptr,
            *conversions_ = nullptr, *ports_ = nullptr, *exported_ = nullptr;
    Jobs jobs_{Jobs::Cores::One};
};

}  // namespace ql

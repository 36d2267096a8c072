#pragma once

#include "views/graph/graph_view.h"

class QComboBox;

namespace ql {

/// The graph, under a bar that chooses which graph is shown and how it is coloured.
class GraphPanel : public QWidget {
public:
    GraphPanel();

    GraphView& view() const { return *view_; }
    void show(const Snapshot& snapshot);

private:
    GraphView* view_;
    QComboBox* graphs_;
    std::shared_ptr<const OpenModel> open_;
};

}  // namespace ql

#pragma once

#include "views/panel.h"

class QStackedWidget;
class QTreeView;

namespace ql {

class NodeSearch;
class NodeTable;
class OutlineModel;

/// The tree of scopes, under a search field whose matches take its place.
class Outline : public Panel {
public:
    Outline();

    void startSearch();

private:
    void refresh(Change change) override;
    void announce();

    NodeSearch* search_;
    OutlineModel* model_;
    QTreeView* tree_;
    NodeTable* matches_;
    QStackedWidget* pages_;
    std::vector<NodeId> announced_;
    bool isFollowing_ = false;  // a change that the user did not make here
};

}  // namespace ql

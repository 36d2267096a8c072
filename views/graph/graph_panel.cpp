#include "views/graph/graph_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>

#include "core/model/labels.h"
#include "views/wording.h"

namespace ql {

GraphPanel::GraphPanel() : view_(new GraphView), graphs_(new QComboBox) {
    graphs_->setAccessibleName("Graph shown");
    graphs_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    graphs_->setMinimumContentsLength(24);
    auto* colouring = new QComboBox;
    colouring->setObjectName("colouring");
    colouring->addItems({"operator", "precision", "error"});
    QLabel* hint = plainLabel("Shift-drag selects · Ctrl+wheel zooms");
    hint->setForegroundRole(QPalette::PlaceholderText);
    hint->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    QLabel* title = plainLabel("&Colour by");
    title->setBuddy(colouring);

    auto* bar = new QHBoxLayout;
    bar->setContentsMargins(8, 4, 8, 4);
    bar->setSpacing(8);
    bar->addWidget(graphs_);
    bar->addWidget(hint, 1);
    bar->addWidget(title);
    bar->addWidget(colouring);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(0);
    column->addLayout(bar);
    column->addWidget(view_, 1);

    connect(colouring, &QComboBox::currentIndexChanged, this,
            [this](int index) { view_->setColouring(static_cast<Colouring>(index)); });
    connect(graphs_, &QComboBox::activated, this, [this](int index) { view_->openGraph({index}); });
    connect(view_, &GraphView::graphOpened, this, [this] { graphs_->setCurrentIndex(view_->graph().index); });
}

void GraphPanel::show(const Snapshot& snapshot) {
    if (snapshot.open != open_) {
        open_ = snapshot.open;
        graphs_->clear();
        for (const std::string& scope : scopeLabels(snapshot.model()))
            graphs_->addItem(scope.empty() ? "Main graph" : qt(scope));
        graphs_->setVisible(graphs_->count() > 1);
    }
    view_->show(snapshot);
}

}  // namespace ql

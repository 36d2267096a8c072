#include "views/panels/blocks_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QMenu>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QToolButton>

#include "views/controls.h"
#include "views/tables/blocks_model.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"

namespace ql {
namespace {

/// A selected cell is outlined, so that its colour still shows.
class CellDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        if (!index.data().isValid()) return;
        QFont font = option.font;
        font.setPixelSize(option.rect.width() < 40 ? 9 : 11);
        painter->save();
        painter->fillRect(option.rect, index.data(Qt::BackgroundRole).value<QColor>());
        painter->setFont(font);
        painter->setPen(index.data(Qt::ForegroundRole).value<QColor>());
        painter->drawText(option.rect, Qt::AlignCenter, index.data().toString());
        for (int inset = 0; inset < 3 && option.state.testFlag(QStyle::State_Selected); ++inset) {
            painter->setPen(inset < 2 ? theme().accent : theme().base);
            painter->drawRect(option.rect.adjusted(inset, inset, -inset - 1, -inset - 1));
        }
        painter->restore();
    }
};

}  // namespace

BlocksPanel::BlocksPanel()
    : repeat_(new QComboBox),
      colouring_(new QComboBox),
      rank_(textButton("Rank the layers", "rankBlocks", this,
                       [this] { emit rankingWanted(snapshot().precisionToRank()); })),
      legend_(new LegendStrip([this] { return model_->legend(); })),
      hint_(hintLabel()),
      model_(new BlocksModel(this)),
      matrix_(new QTableView) {
    repeat_->setAccessibleName("Blocks");
    repeat_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    colouring_->setAccessibleName("Colour");
    colouring_->addItems({"by precision", "by sensitivity"});
    hint_->setText("This model has no three blocks in a row with the same layers.");
    matrix_->setObjectName("blocks");
    matrix_->setAccessibleName("Blocks");
    matrix_->setToolTip("Select cells, or a row by its name, and press 1 to 9; or double-click");
    matrix_->setModel(model_);
    matrix_->setItemDelegate(new CellDelegate(matrix_));
    matrix_->setFont(smallerFont(font()));
    matrix_->setFrameShape(QFrame::NoFrame);
    matrix_->setEditTriggers(QAbstractItemView::NoEditTriggers);
    matrix_->setTabKeyNavigation(false);
    matrix_->setContextMenuPolicy(Qt::ActionsContextMenu);
    for (const auto& [header, least] : {std::pair(matrix_->horizontalHeader(), 28), {matrix_->verticalHeader(), 18}}) {
        header->setMinimumSectionSize(least);
        header->setSectionResizeMode(QHeaderView::Stretch);
        header->setMaximumSectionSize(4 * least);
        header->setHighlightSections(false);
    }

    QBoxLayout* column = panelColumn(this, controlRow({repeat_, rank_, colouring_, legend_}, legend_));
    column->addWidget(matrix_, 1);
    column->addWidget(hint_, 1);
    for (const QComboBox* box : {repeat_, colouring_})
        connect(box, &QComboBox::activated, this, &BlocksPanel::showMatrix);
    connect(matrix_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &BlocksPanel::announce);
    connect(matrix_, &QTableView::activated, this, [this](const QModelIndex& index) {
        if (!model_->nodeAt(index).valid()) return;
        auto* menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        menu->addActions(matrix_->actions());
        menu->popup(matrix_->viewport()->mapToGlobal(matrix_->visualRect(index).bottomLeft()));
    });
}

void BlocksPanel::offerChoices(const QList<QAction*>& precisions) { matrix_->addActions(precisions); }

void BlocksPanel::announce() {
    if (isFollowing_) return;
    std::vector<NodeId> nodes;
    for (const QModelIndex& index : matrix_->selectionModel()->selectedIndexes())
        if (model_->nodeAt(index).valid()) nodes.push_back(model_->nodeAt(index));
    emit selected(Selection::of(std::move(nodes), *snapshot().open));
}

void BlocksPanel::showMatrix() {
    const QScopedValueRollback following(isFollowing_, true);
    model_->show(snapshot(), repeat_->currentIndex(), colouring_->currentIndex() == 1);
    legend_->update();
    IdVector<NodeId, bool> isChosen(snapshot().model().nodes.size());
    for (const NodeId id : selection().nodes) isChosen[id] = true;
    QItemSelection cells;
    bool differs = false;
    for (int row = 0; row < model_->rowCount({}); ++row) {
        for (int column = 0; column < model_->columnCount({}); ++column) {
            const QModelIndex index = model_->index(row, column);
            const bool isMarked = model_->nodeAt(index).valid() && isChosen[model_->nodeAt(index)];
            if (isMarked) cells.select(index, index);
            differs = differs || isMarked != matrix_->selectionModel()->isSelected(index);
        }
    }
    if (differs) matrix_->selectionModel()->select(cells, QItemSelectionModel::ClearAndSelect);  // else a drag goes on
}

void BlocksPanel::refresh(Change change) {
    const OpenModel& open = *snapshot().open;
    if (change.model) {
        repeat_->clear();
        for (const Repeats::Table& table : open.repeats.tables()) {
            const ScopeId named = open.scopes[table.scope].parent;
            repeat_->addItem(
                qt(formatted("{}{}{}", open.scopes[named].title, open.scopes[named].title.empty() ? "" : "/",
                             open.scopes.titleOf(table.scope))));
        }
        for (QWidget* widget : std::array<QWidget*, 5>{repeat_, rank_, colouring_, legend_, matrix_})
            widget->setVisible(repeat_->count() > 0);
        hint_->setVisible(repeat_->count() == 0);
    }
    const bool hasRanking = snapshot().sensitivity && snapshot().sensitivity->hasMeasurements();
    if (std::exchange(hadRanking_, hasRanking) != hasRanking) colouring_->setCurrentIndex(hasRanking ? 1 : 0);
    rank_->setEnabled(snapshot().canMeasure());
    showMatrix();
}

}  // namespace ql

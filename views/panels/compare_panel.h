#pragma once

#include "views/panel.h"
#include "views/tables/rows_view.h"

class QLabel;
class QPlainTextEdit;
class QStackedWidget;
class QTabBar;
class QToolButton;

namespace ql {

class Plot;

/// The comparison: a row for each tensor, and plots of the whole and of the selected tensor.
class ComparePanel : public Panel {
    Q_OBJECT

public:
    ComparePanel();

    /// For the actions that choose what to compare.
    QMenu* menu() const;
    /// Selects the first NaN or infinity, or else the first divergence; for other samples, the first layer where they
    /// part.
    void jump();

signals:
    void calibrationOnBothWanted();

private:
    enum Page : uint8_t { kDepth, kQuantiles, kChannels, kFeeds };

    std::vector<RowsModel::Column> columns();
    const TensorComparison& rowAt(int item) const { return snapshot().comparison->tensors[item]; }
    void refresh(Change change) override;
    void showPage();
    void choose(int item);
    void save();

    QToolButton *against_, *jump_, *both_, *save_;
    QLabel* summary_;
    RowsView* table_;
    QTabBar* tabs_;
    Plot* plot_;
    QPlainTextEdit* notes_;
    QStackedWidget* pages_;
};

}  // namespace ql

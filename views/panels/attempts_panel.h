#pragma once

#include "views/panel.h"
#include "views/tables/rows_view.h"

class QComboBox;
class QLabel;
class QStackedWidget;

namespace ql {

class Plot;

/// Every recipe that was measured: as a table, and as quality against a cost. With two chosen, what they differ in.
class AttemptsPanel : public Panel {
    Q_OBJECT

public:
    AttemptsPanel();

signals:
    void explorationWanted();
    void recipeChosen(const ql::Recipe& recipe);
    void nameChosen(int attempt, const QString& name);

private:
    std::vector<RowsModel::Column> columns();
    QVariant lookOf(int item, int role) const;
    std::optional<double> accuracyOf(int item) const;
    std::vector<RowsModel::Column> changeColumns();
    const Attempt& attemptAt(int item) const { return snapshot().history->attempts[item]; }
    QString changesOf(int item) const;
    void refresh(Change change) override;
    void showDetail();
    void adopt(int item);
    void rename();
    void save();

    Naming naming_;
    std::shared_ptr<const History> shown_;
    std::string basis_;
    bool isOfTokens_ = false;
    std::set<int> best_;
    int current_ = -1;
    std::vector<int> chosen_;
    std::vector<QString> changeTexts_;       // for each attempt
    std::vector<std::vector<int>> plotted_;  // for each series and point
    std::vector<RecipeChange> changes_;      // between the two that are chosen

    QWidget *explore_, *adopt_, *rename_, *save_;
    QLabel* grounds_;
    QComboBox* cost_;
    RowsView *table_, *differences_;
    Plot* plot_;
    QStackedWidget* pages_;
};

}  // namespace ql

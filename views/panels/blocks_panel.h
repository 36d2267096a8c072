#pragma once

#include "views/panel.h"

class QComboBox;
class QLabel;
class QTableView;

namespace ql {

class BlocksModel;

/// The layers of repeated blocks as a matrix of sensitivity and precision. Its cells are the window's selection.
class BlocksPanel : public Panel {
    Q_OBJECT

public:
    BlocksPanel();

    /// These are offered at a cell, for the selection.
    void offerChoices(const QList<QAction*>& precisions);

signals:
    void rankingWanted(ql::Precision precision);

private:
    void refresh(Change change) override;
    void showMatrix();
    void announce();

    QComboBox *repeat_, *colouring_;
    QWidget *rank_, *legend_;
    QLabel* hint_;
    BlocksModel* model_;
    QTableView* matrix_;
    bool hadRanking_ = false;
    bool isFollowing_ = false;  // a change that the user did not make here
};

}  // namespace ql

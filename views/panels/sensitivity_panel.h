#pragma once

#include "views/panel.h"

class QComboBox;
class QLabel;

namespace ql {

class NodeTable;

/// The layers, ranked by what quantizing each alone does to the outputs.
class SensitivityPanel : public Panel {
    Q_OBJECT

public:
    SensitivityPanel();

signals:
    void rankingWanted(ql::Precision precision);

private:
    void refresh(Change change) override;
    /// Lists the ranking of the chosen precision: the measured one if there is one, and else the estimates.
    void showRanking();

    QComboBox* precision_;
    QWidget* start_;
    QLabel* basis_;
    NodeTable* table_;
    std::shared_ptr<const Sensitivity> ranking_;  // that is listed; may be null
    std::shared_ptr<const Sensitivity> latest_;   // of the snapshot, when the choice last followed it
    Precision shown_ = Precision::Int8;           // the recipe's, when the choice last followed it
};

}  // namespace ql

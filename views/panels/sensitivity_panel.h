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

    QComboBox* precision_;
    QWidget* start_;
    QLabel* basis_;
    NodeTable* table_;
    Precision shown_ = Precision::Int8;  // the recipe's, when the choice last followed it
};

}  // namespace ql

#pragma once

#include "views/panels/panel.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLabel;

namespace ql {

class Plot;

/// A goal to search for, and the frontier of quality against cost, whose points are recipes.
class TunePanel : public Panel {
    Q_OBJECT

public:
    TunePanel();

signals:
    void tuningWanted(const ql::TuneOptions& options);
    void recipeChosen(const ql::Recipe& recipe);

private:
    void refresh(Change change) override;
    void start();
    void plotFrontier(const Tuning& tuning);

    QComboBox *goal_, *cost_;
    QDoubleSpinBox* limit_;
    std::array<QCheckBox*, kPrecisionNames.size()> allowed_{};
    QWidget* start_;
    QLabel* result_;
    Plot* frontier_;
};

}  // namespace ql

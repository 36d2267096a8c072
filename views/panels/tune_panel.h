#pragma once

#include "views/panel.h"

class QCheckBox;
class QComboBox;
class QDoubleSpinBox;
class QLabel;
class QToolButton;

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
    void formGoal(int index);
    void plotFrontier(const Tuning& tuning);

    QComboBox *goal_, *cost_;
    QDoubleSpinBox* limit_;
    std::array<QCheckBox*, kPrecisionNames.size()> allowed_{};
    QToolButton* start_;
    QLabel* result_;
    Plot* frontier_;
    QString leading_;  // the title of the goal for the user's metric or a detector's; empty without either
    bool hasChosenPrecisions_ = false;  // else they follow the goal
};

}  // namespace ql

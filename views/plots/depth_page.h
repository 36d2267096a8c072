#pragma once

#include "core/compare/overview.h"
#include "views/jobs.h"
#include "views/panel.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QStackedWidget;
class QToolButton;

namespace ql {

class OverviewPlot;

/// The overview of every activation or every weight, which it works out on a thread of its own.
class DepthPage : public Panel {
public:
    DepthPage();

    /// For the row above the page.
    QWidget* controls() const { return controls_; }
    bool isBusy() const { return jobs_.isBusy(); }
    FileOffer offer() const;

private:
    /// What an overview is made from.
    struct Sources {
        std::shared_ptr<const OpenModel> open;
        std::shared_ptr<const RunResult> run;
        std::shared_ptr<const Outcome> outcome;
        std::shared_ptr<const Comparison> comparison;
        bool ofWeights = false;

        bool operator==(const Sources&) const = default;
    };

    void refresh(Change change) override;
    void compute();
    void plot();
    void markSelection();
    /// The selected node's row among the repeated blocks; null if it has none.
    const Repeats::Row* repeatedLayer() const;

    Sources sources_;
    std::shared_ptr<const Overview> whole_;  // null until it is worked out
    const Repeats::Row* plottedLayer_ = nullptr;
    QComboBox* kind_;
    QCheckBox *logarithmic_, *acrossBlocks_;
    QToolButton* firstOutliers_;
    QWidget* controls_;
    QLabel* hint_;
    OverviewPlot* plot_;
    QStackedWidget* pages_;
    Jobs jobs_{Jobs::Cores::One};
};

}  // namespace ql

#pragma once

#include "views/panel.h"

class QLabel;

namespace ql {

class Plot;
class RowsView;

/// The selected activation's least and greatest value in each sample, so that the few which stretch its range show.
class BySamplePage : public Panel {
    Q_OBJECT
public:
    BySamplePage();

    /// For the row above the page.
    QWidget* controls() const;
    /// The answer to rangesWanted.
    void takeRanges(const RangesBySample& ranges);
    FileOffer offer() const;

signals:
    void rangesWanted(ql::TensorId tensor);
    void sampleChosen(uint64_t feed);

private:
    void refresh(Change change) override;
    void showRanges();

    RangesBySample ranges_;                 // of the selected tensor; without samples while they are awaited
    std::shared_ptr<const RunResult> run_;  // that they are of
    QLabel* verdict_;
    RowsView* table_;
    Plot* plot_;
};

}  // namespace ql

#pragma once

#include "views/panel.h"

class QLabel;
class QMenu;
class QStackedWidget;
class QTabBar;
class QToolButton;

namespace ql {

class HistogramPage;
class OutliersPage;
class Plot;
class ValuesPage;

/// The selected tensor: its histogram, its channels' ranges, its values and its outliers.
class TensorPanel : public Panel {
    Q_OBJECT

public:
    TensorPanel();

    HistogramPage& histogram() const { return *histogram_; }
    /// The answer to valuesWanted.
    void takeValues(const TensorValues& values);

    /// Shows the tensor's values for this feed.
    void openSample(uint64_t feed);
    /// Emits `pinned` for the shown tensor, with its histogram in the open run or in the one that is compared with it.
    void pin(bool ofOtherRun);
    /// For the actions that pin.
    QMenu* pinMenu() const;

signals:
    void valuesWanted(ql::TensorId tensor, uint64_t feed, bool wantsError);
    void pinned(const QString& title, const ql::Statistics& statistics);

private:
    enum Page : uint8_t { kHistogram, kChannels, kValues, kOutliers, kHint };

    void refresh(Change change) override;
    void showPage();
    TensorId shownTensor() const;
    /// Null while the shown tensor has none.
    const TensorRecord* shownRecord() const;
    std::vector<uint64_t> feedsToShow() const;
    QString whyEmpty(const TensorRecord* record) const;
    bool isWeight() const { return shownTensor().valid() && snapshot().open->constant[shownTensor()]; }
    void save();

    std::optional<TensorValues>
        values_;  // of the selected tensor; with no problem and no values while they are awaited
    std::shared_ptr<const RunResult> valuesRun_;

    std::shared_ptr<const Outcome> valuesOutcome_;  // that their error is of; null if it was not asked for
    QTabBar* tabs_;
    QToolButton* pin_;
    QWidget* save_;
    QLabel *name_, *summary_, *hint_;
    HistogramPage* histogram_;
    Plot* channels_;
    ValuesPage* valuesPage_;
    OutliersPage* outliers_;
    QStackedWidget* pages_;
};

}  // namespace ql

#pragma once

#include "views/panel.h"

class QLabel;
class QStackedWidget;
class QTabBar;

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

signals:
    void valuesWanted(ql::TensorId tensor, uint64_t feed);

private:
    enum Page : uint8_t { kHistogram, kChannels, kValues, kOutliers, kHint };

    void refresh(Change change) override;
    void showPage();
    TensorId shownTensor() const;
    QString whyEmpty(const TensorRecord* record) const;
    bool isWeight() const { return shownTensor().valid() && snapshot().open->constant[shownTensor()]; }
    void save();

    std::optional<TensorValues>
        values_;  // of the selected tensor; with no problem and no values while they are awaited
    std::shared_ptr<const RunResult> valuesRun_;

    QTabBar* tabs_;
    QWidget* save_;
    QLabel *name_, *summary_, *hint_;
    HistogramPage* histogram_;
    Plot* channels_;
    ValuesPage* valuesPage_;
    OutliersPage* outliers_;
    QStackedWidget* pages_;
};

}  // namespace ql

#pragma once

#include <QWidget>

#include "views/snapshot.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QPushButton;
class QStackedWidget;

namespace ql {

class HistogramPlot;

/// The selected tensor's histogram, with its range and what that range costs.
class HistogramPanel : public QWidget {
    Q_OBJECT

public:
    HistogramPanel();

    void show(const Snapshot& snapshot, TensorId tensor);

    /// The answer to weightWanted.
    void showWeight(TensorId tensor, const Statistics& statistics);

signals:
    void weightWanted(ql::TensorId tensor);
    void methodChosen(ql::Method method);
    void rangeChosen(ql::TensorId tensor, std::optional<ql::Range> range);  // nothing for the calibrated one

private:
    bool isWeight() const { return tensor_.valid() && snapshot_.open->constant[tensor_]; }
    const Statistics* statistics() const;
    QString whyEmpty() const;
    void refresh();
    void describeRange(const Quantizer& quantizer, bool isApplied);

    Snapshot snapshot_;
    TensorId tensor_;
    std::optional<Statistics> weight_;  // of tensor_

    QLabel *name_, *hint_, *legend_, *summary_, *cost_;
    QCheckBox *logX_, *logY_;
    QComboBox* method_;
    QPushButton* reset_;
    HistogramPlot* plot_;
    QStackedWidget* pages_;
};

}  // namespace ql

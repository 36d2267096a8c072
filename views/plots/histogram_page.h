#pragma once

#include <QWidget>

#include "views/plots/histogram_plot.h"

class QCheckBox;
class QLabel;
class QLineEdit;
class QToolButton;

namespace ql {

class MethodsTable;

/// A tensor's histogram, with its range and what that range costs.
class HistogramPage : public QWidget {
    Q_OBJECT

public:
    HistogramPage();

    /// The statistics have at least one bin. `values` may hold none.
    void present(const Snapshot& snapshot, TensorId tensor, const Statistics& statistics, const TensorValues& values);
    HistogramPlot& plot() const { return *plot_; }

signals:
    void rangeChosen(ql::TensorId tensor, std::optional<ql::Range> range);  // nothing for the calibrated one

private:
    void refresh(bool keepsZoom);
    /// Adds the other run's histogram, and names both.
    void addSides(HistogramPlot::Histograms& shown) const;
    Quantizer currentQuantizer() const;
    void describeRange(const Quantizer& quantizer);
    void takeTypedRange();

    Snapshot snapshot_;
    TensorId tensor_;
    Statistics statistics_;
    TensorValues values_;

    HistogramPlot* plot_;
    QCheckBox *logX_, *logY_, *half_;
    QLabel *cost_, *theirs_;
    QWidget* rangeRow_;
    QLineEdit *low_, *high_;
    MethodsTable* methods_;
    QToolButton* reset_;
};

}  // namespace ql

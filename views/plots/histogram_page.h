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
    /// No range means the calibrated one. `isSmoothed` says that it is of the tensor's values after smoothing.
    void rangeChosen(ql::TensorId tensor, std::optional<ql::Range> range, bool isSmoothed);

private:
    void refresh(bool keepsZoom);
    /// Adds the other run's histogram, and names both.
    void addSides(HistogramPlot::Histograms& shown) const;
    /// Null unless the export rounds this tensor only after smoothing it.
    const RescaledTensor* smoothing() const;
    /// Whether the plot is of the smoothed values, and not of the source's.
    bool showsSmoothed() const;
    const Statistics& shownStatistics() const;
    void takeRange(std::optional<Range> range);
    Quantizer currentQuantizer() const;
    void describeRange(const Quantizer& quantizer);
    /// The range that this method would give the values that are shown.
    Range rangeBy(Method method) const;
    void takeTypedRange();

    Snapshot snapshot_;
    TensorId tensor_;
    Statistics statistics_;
    std::optional<ActivationFisher> gradients_;  // that a rounding of the tensor meets
    TensorValues values_;

    HistogramPlot* plot_;
    QCheckBox *logX_, *logY_, *half_, *smoothed_;
    QLabel *cost_, *effect_, *theirs_;
    QWidget* rangeRow_;
    QLineEdit *low_, *high_;
    MethodsTable* methods_;
    QToolButton* reset_;
};

}  // namespace ql

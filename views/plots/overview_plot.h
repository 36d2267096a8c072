#pragma once

#include "core/compare/overview.h"
#include "views/plots/plot.h"

namespace ql {

/// A column of percentile bands for each tensor, on one shared axis. Where columns share a pixel, their envelope shows.
class OverviewPlot : public Plot {
    Q_OBJECT
public:
    OverviewPlot() : Plot("overview") {}

    /// The logarithmic axis is of magnitudes, and the linear one of the values themselves.
    void setOverview(std::shared_ptr<const Overview> overview, bool isLogarithmic, bool keepsZoom);
    const Overview& overview() const { return *overview_; }
    /// Marks the columns of these tensors.
    void select(const std::set<TensorId>& tensors);

    void drawItems(QPainter* painter, const QRectF& area,
                   const QwtScaleMap maps[QwtAxis::AxisPositions]) const override;

signals:
    void tensorChosen(ql::TensorId tensor);

private:
    QString readOutAt(QPointF position) const override;
    std::string csv() const override;
    void clickAt(QPointF position) override;
    /// Of the columns under the pointer's pixel, the one that reaches highest; null if there is none.
    const Overview::Column* columnAt(QPointF position) const;
    void drawColumn(QPainter& painter, const Overview::Column& column, const QRectF& place, const QwtScaleMap& y) const;

    std::shared_ptr<const Overview> overview_ = std::make_shared<const Overview>();
    std::vector<bool> isSelected_;  // for each column
    bool isLogarithmic_ = true;
};

}  // namespace ql

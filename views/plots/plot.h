#pragma once

#include <qwt_plot.h>

#include "core/quant/statistics/ranges.h"
#include "views/panel.h"

namespace ql {

/// Series of points, in the theme's colours. The wheel zooms along x, a drag pans, a double click shows all, and the
/// point under the pointer is read out.
class Plot : public QwtPlot {
    Q_OBJECT

public:
    struct Series {
        enum class Style : uint8_t { Line, Area, Dots, LineAndDots, Guide, Marks, Rings };

        QString title;
        QColor colour;
        Style style;
        QPolygonF points;
    };
    struct Axis {
        QString title;
        bool isLogarithmic = false;
        std::optional<Range> range;  // else it fits the points
        std::function<QString(double)> format;
        QString savedTitle;  // for a picture, where the window has no room for one
    };
    struct Content {
        Axis x, y;
        std::vector<Series> series;
        std::function<QString(int series, int point)> describe;  // else the two coordinates
        QString title;                                           // of a picture
        QString legend;  // of swatch()es; else each series that has points is named
    };

    explicit Plot(const QString& name);

    void setContent(Content content, bool keepsZoom = false);
    const Content& content() const { return content_; }
    /// As PNG, SVG or CSV, by the chosen name's ending. Another plot may go below it.
    FileOffer offer(const QString& ending, Plot* below = nullptr);

    QSize sizeHint() const override { return {320, 220}; }
    QSize minimumSizeHint() const override { return {160, 90}; }

signals:
    void pointChosen(int series, int point);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void drawCanvas(QPainter* painter) override;

    /// Nothing while all is shown.
    const std::optional<Range>& zoom() const { return zoom_; }
    void zoomTo(std::optional<Range> view);
    virtual void zoomChanged();
    virtual QString readOutAt(QPointF position) const;
    virtual std::string csv() const;
    /// For a click that was no drag. It chooses the nearest point.
    virtual void clickAt(QPointF position);

private:
    std::pair<int, int> pointAt(QPointF position) const;
    /// A picture has those that the window has no room for.
    void showTitles(bool forPicture);
    void moveView(double fixed, double factor, double shift);

    Content content_;
    Range whole_;
    std::optional<Range> zoom_;
    std::optional<double> pressed_;  // x, while the button is down
    bool hasPanned_ = false;
    QString readOut_;
};

}  // namespace ql

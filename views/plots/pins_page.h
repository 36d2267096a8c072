#pragma once

#include <QWidget>

#include "kernels/statistics.h"
#include "views/panel.h"

class QCheckBox;
class QListWidget;

namespace ql {

class Plot;

/// Histograms that the user has pinned, over one another. They stay when another run or another model is opened.
class PinsPage : public QWidget {
public:
    PinsPage();

    /// For the row above the page.
    QWidget* controls() const { return controls_; }
    /// The statistics have at least one bin.
    void pin(const QString& title, const Statistics& statistics);
    FileOffer offer() const;

protected:
    void changeEvent(QEvent* event) override;

private:
    void unpin();
    void plot();

    std::vector<Statistics> pins_;  // one for each row of the list
    QCheckBox *logX_, *logY_;
    QWidget* controls_;
    QListWidget* list_;
    Plot* plot_;
};

}  // namespace ql

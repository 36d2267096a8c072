#pragma once

#include <QWidget>

#include "core/support/time_left.h"
#include "views/snapshot.h"

class QLabel;
class QProgressBar;
class QPushButton;
class QToolButton;

namespace ql {

/// The verdict on the recipe, its other figures a click away, and the progress of the work under way.
class StatusStrip : public QWidget {
    Q_OBJECT

public:
    StatusStrip();

    void show(const Snapshot& snapshot);

    /// An empty stage means that nothing runs; a total of 0, that its length is unknown.
    void showProgress(const QString& stage, int done, int total);

signals:
    void cancelWanted();

private:
    QLabel *verdict_, *figures_, *timing_, *stage_;
    QToolButton* details_;
    QProgressBar* progress_;
    QPushButton* cancel_;
    TimeLeft timeLeft_;
};

}  // namespace ql

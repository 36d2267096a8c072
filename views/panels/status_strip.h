#pragma once

#include <QWidget>

#include "core/support/time_left.h"
#include "views/snapshot.h"

class QLabel;
class QProgressBar;
class QPushButton;

namespace ql {

/// What the recipe costs, and the progress of the work under way.
class StatusStrip : public QWidget {
    Q_OBJECT

public:
    StatusStrip();

    void show(const Snapshot& snapshot);
    void showStore(const WeightStore::Usage& usage);

    /// An empty stage means that nothing runs; a total of 0, that its length is unknown.
    void showProgress(const QString& stage, int done, int total);

signals:
    void cancelWanted();

private:
    QLabel *figures_, *store_, *stage_;
    QProgressBar* progress_;
    QPushButton* cancel_;
    TimeLeft timeLeft_;
};

}  // namespace ql

#pragma once

#include <QWidget>

class QVBoxLayout;

namespace ql {

/// The first screen.
class Welcome : public QWidget {
    Q_OBJECT

public:
    Welcome();

    void showRecent(const QStringList& paths);

signals:
    void openWanted();
    void sampleWanted();
    void recentWanted(const QString& path);

private:
    QVBoxLayout* recent_;
};

}  // namespace ql

#pragma once

#include <QDialog>

#include "views/snapshot.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QLineEdit;

namespace ql {

class ExportDialog : public QDialog {
public:
    ExportDialog(const Snapshot& snapshot, const QString& suggestedPath, QWidget* parent);

    QString path() const;

    /// The snapshot's, with the choices made here.
    Recipe recipe() const;

private:
    void refresh();

    Snapshot snapshot_;
    QLineEdit* path_;
    QComboBox *target_, *weightBits_;
    QCheckBox* perChannel_;
    QLabel* advice_;
    QPushButton* accept_;
};

}  // namespace ql

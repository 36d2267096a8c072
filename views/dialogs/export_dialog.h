#pragma once

#include <QDialog>

#include "views/snapshot.h"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLabel;
class QLineEdit;

namespace ql {

class ExportDialog : public QDialog {
public:
    using Libraries = std::array<QString, kRuntimeNames.size()>;  // each empty for the usual one

    ExportDialog(const Snapshot& snapshot, const QString& suggestedPath, Libraries libraries, QWidget* parent);

    QString path() const;
    /// The snapshot's, with the choices made here.
    Recipe recipe() const;
    bool verifies() const;
    Runtime runtime() const;
    /// Of that runtime.
    QString library() const;

private:
    void addWeightRows(QFormLayout* form);
    void addVerifyRows(QFormLayout* form);
    /// Those of the chosen target.
    void listBlocks(int64_t chosen);
    void refresh();

    Snapshot snapshot_;
    Libraries libraries_;
    QLineEdit *path_, *library_;
    QComboBox *target_, *weightBits_, *recovery_, *block_, *blockInput_, *runtime_;
    QCheckBox *perChannel_, *balanced_, *symmetric_, *strip_, *verify_;
    QLabel* advice_;
    QPushButton* accept_ = nullptr;
};

}  // namespace ql

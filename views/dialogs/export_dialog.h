#pragma once

#include <QDialog>

#include "core/quant/recipe/recipe_fields.h"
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
    bool isThroughGenai() const;
    /// Of that runtime.
    QString library() const;

private:
    void addWeightRows(QFormLayout* form);
    void addVerifyRows(QFormLayout* form);
    /// After a change of target, puts the settings that it does not take back to their defaults.
    void dropRefusedChoices();
    void refresh();

    Snapshot snapshot_;
    Libraries libraries_;
    QLineEdit *path_, *library_;
    QComboBox *target_, *runtime_;
    QCheckBox *strip_, *verify_;
    QLabel* advice_;
    std::vector<std::pair<const RecipeField*, QWidget*>> fields_;
    QPushButton* accept_ = nullptr;
};

}  // namespace ql

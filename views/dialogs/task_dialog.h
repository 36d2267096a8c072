#pragma once

#include <QDialog>
#include "core/quant/recipe/recipe_fields.h"

class QComboBox;
class QLabel;

namespace ql {

/// Shows each setting of the task with its origin, and lets the user correct it.
class TaskDialog : public QDialog {
    Q_OBJECT

public:
    /// `hasSamples` says whether there are samples whose settings can be revised.
    TaskDialog(const std::vector<TaskSetting>& settings, Recipe recipe, bool hasSamples, QWidget* parent);

    /// The given recipe with the corrections. It refuses a text that a field does not take.
    Recipe recipe() const;

signals:
    /// The steps for pictures and sound are corrected beside a preview, in the samples' own dialog.
    void sampleSettingsWanted();

private:
    /// Null for a setting that is not corrected here.
    QWidget* editorOf(const TaskSetting& setting);
    void check();

    Recipe given_;
    std::vector<std::pair<const RecipeField*, QWidget*>> fields_;
    std::map<std::string, QComboBox*> roles_;  // by the tensor's name
    QLabel* problem_;
    QPushButton* accept_ = nullptr;
};

}  // namespace ql

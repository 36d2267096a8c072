#pragma once

#include "views/panel.h"

class QComboBox;
class QLabel;
class QToolButton;

namespace ql {

class EstimatesTable;
class SampleList;

/// What the recipe loses by the model's own measure, on the test set if there is one, and the worst samples.
class AccuracyPanel : public Panel {
    Q_OBJECT

public:
    AccuracyPanel();

    /// For the actions that choose the test set.
    QMenu* menu() const;

signals:
    void measureChosen(ql::Measure measure);

private:
    void refresh(Change change) override;
    void changeEvent(QEvent* event) override;
    void save();

    QToolButton *testSet_, *save_;
    QComboBox* measure_;
    QLabel* summary_;
    EstimatesTable* table_;
    SampleList* worst_;
    std::optional<std::shared_ptr<const Evaluation>> shown_;  // nothing if the views must be filled again
};

}  // namespace ql

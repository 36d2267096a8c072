#pragma once

#include "views/panel.h"

class QComboBox;
class QLabel;
class QToolButton;
class QTreeWidget;
class QTreeWidgetItem;

namespace ql {

/// The selected node's precision, tensors and attributes; with no node selected, the model's.
class Inspector : public Panel {
    Q_OBJECT

public:
    Inspector();

signals:
    void precisionChosen(ql::Precision precision);
    void formatWanted();

private:
    void refresh(Change change) override;
    void listModel();
    void listNode(NodeId id);
    void describePrecision();
    QString sizeText() const;
    QString typeText(TensorId tensor) const;
    void addHeading(const QString& title);
    QTreeWidgetItem* addRow(const QString& key, const QString& value);
    void addTensor(const QString& key, TensorId tensor);

    std::shared_ptr<const ModelSizes> sizes_;  // that the rows show
    QLabel *title_, *note_;
    QComboBox* precision_;
    QTreeWidget* rows_;
    QToolButton* everyBlock_;
};

}  // namespace ql

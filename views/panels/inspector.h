#pragma once

#include <QWidget>

#include "views/snapshot.h"

class QComboBox;
class QLabel;
class QTreeWidget;
class QTreeWidgetItem;

namespace ql {

/// The selected node's precision, tensors and attributes; with no node selected, the model's.
class Inspector : public QWidget {
    Q_OBJECT

public:
    Inspector();

    void show(const Snapshot& snapshot, const Selection& selection);

signals:
    void precisionChosen(ql::Precision precision);
    void tensorChosen(ql::TensorId tensor);

private:
    void listModel();
    void listNode(NodeId id);
    void describePrecision();
    void addHeading(const QString& title);
    QTreeWidgetItem* addRow(const QString& key, const QString& value);
    void addTensor(const QString& key, TensorId tensor);

    Snapshot snapshot_;
    Selection selection_;
    QLabel *title_, *note_;
    QComboBox* precision_;
    QTreeWidget* rows_;
};

}  // namespace ql

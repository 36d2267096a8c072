#pragma once

#include <QWidget>

#include "views/snapshot.h"

namespace ql {

/// A file that a view offers. `prepare` gets the chosen path, and returns what makes the bytes on any thread.
struct FileOffer {
    QString title, ending, filters;  // the ending follows the model's name in the suggested path
    std::function<std::function<std::string()>(const QString& path)> prepare;
};

/// A dock's content. It shows the snapshot and the selection, but only while it can be seen.
class Panel : public QWidget {
    Q_OBJECT

public:
    void present(const Snapshot& snapshot, const Selection& selection);

signals:
    void selected(const ql::Selection& selection);
    void fileOffered(const ql::FileOffer& offer);

protected:
    struct Change {
        bool model, snapshot, nodes, tensor;
    };

    virtual void refresh(Change change) = 0;
    void showEvent(QShowEvent* event) override;
    void changeEvent(QEvent* event) override;

    const Snapshot& snapshot() const { return snapshot_; }
    const Selection& selection() const { return selection_; }

private:
    void catchUp(bool isForced = false);

    Snapshot snapshot_;
    Selection selection_;
    std::optional<std::pair<Snapshot, Selection>> waiting_;
};

}  // namespace ql

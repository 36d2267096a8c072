#include "views/panel.h"

#include <QEvent>

namespace ql {

void Panel::present(const Snapshot& snapshot, const Selection& selection) {
    waiting_.emplace(snapshot, selection);
    if (isVisible()) catchUp();
}

void Panel::catchUp(bool isForced) {
    Change change{false, isForced, false, false};
    if (waiting_) {
        auto& [snapshot, selection] = *waiting_;
        change.model = snapshot.open != snapshot_.open;
        change = {change.model, isForced || snapshot != snapshot_, change.model || selection.nodes != selection_.nodes,
                  change.model || selection.tensor != selection_.tensor};
        snapshot_ = std::move(snapshot);
        selection_ = std::move(selection);
        waiting_.reset();
    }
    if (snapshot_.open && (change.snapshot || change.nodes || change.tensor)) refresh(change);
}

void Panel::showEvent(QShowEvent* /*event*/) { catchUp(); }

void Panel::changeEvent(QEvent* event) {
    if (event->type() == QEvent::PaletteChange) catchUp(true);
}

}  // namespace ql

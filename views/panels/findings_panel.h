#pragma once

#include "views/panel.h"

class QScrollArea;

namespace ql {

/// What is likely to cost accuracy, each with a button that fixes it, and what that gains.
class FindingsPanel : public Panel {
    Q_OBJECT

public:
    FindingsPanel();

signals:
    void remedyChosen(const ql::Finding& finding);
    /// It is in view, and its remedies have not been measured.
    void gainsWanted();

private:
    void refresh(Change change) override;

    QScrollArea* scroll_;
    std::optional<std::array<std::shared_ptr<const void>, 3>> shown_;  // the outcome, the evaluation and the gains
};

}  // namespace ql

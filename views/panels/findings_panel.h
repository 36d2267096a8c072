#pragma once

#include "views/panels/panel.h"

class QScrollArea;

namespace ql {

/// What is likely to cost accuracy, each with a button that mends it.
class FindingsPanel : public Panel {
    Q_OBJECT

public:
    FindingsPanel();

signals:
    void remedyChosen(const ql::Finding& finding);

private:
    void refresh(Change change) override;

    QScrollArea* scroll_;
    std::pair<std::shared_ptr<const Outcome>, std::shared_ptr<const Evaluation>> shown_;
};

}  // namespace ql

#include "views/panels/findings_panel.h"

#include <QGridLayout>
#include <QLabel>
#include <QScrollArea>
#include <QToolButton>

#include "views/controls.h"

namespace ql {
namespace {

/// As a heading, where the sentence's own names do not say it.
std::string moduleOf(const Finding& finding, const OpenModel& open) {
    const bool isUnsaid = open.labels.has(finding.node) && open.titles.nodes[finding.node] != open.labels[finding.node];
    return isUnsaid ? open.titles.modules[finding.node] + ": " : "";
}

QLabel* gainLabel(const RemedyGain& gain) {
    const std::string change = gain.after.changeFrom(gain.before);
    QLabel* label = plainLabel(qt(formatted("{}{}{} → {}", change, change.empty() ? "" : ": ", gain.before.figureText(),
                                            gain.after.figureText())));
    label->setObjectName("gain");
    label->setToolTip(qt("The output with this remedy alone, measured on " + countText(gain.feeds, "sample")));
    return label;
}

}  // namespace

FindingsPanel::FindingsPanel() : scroll_(new QScrollArea) {
    scroll_->setWidgetResizable(true);
    scroll_->setFrameShape(QFrame::NoFrame);
    scroll_->setBackgroundRole(QPalette::Base);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->addWidget(scroll_);
}

void FindingsPanel::refresh(Change change) {
    constexpr int kMostShown = 40;
    const std::array<std::shared_ptr<const void>, 3> parts{snapshot().outcome, snapshot().evaluation, snapshot().gains};
    if (!change.snapshot || std::exchange(shown_, parts) == parts) return;
    const std::vector<Finding> findings = snapshot().findings();
    if (!snapshot().gains && std::ranges::any_of(findings, &Finding::editsRecipe)) emit gainsWanted();
    auto* list = new QWidget;
    auto* grid = new QGridLayout(list);
    grid->setColumnStretch(0, 1);
    grid->setVerticalSpacing(4);
    const int count = static_cast<int>(findings.size());
    for (int row = 0; row < std::min(count, kMostShown); ++row) {
        const Finding& finding = findings[row];
        QLabel* sentence = plainLabel(qt(moduleOf(finding, *snapshot().open) + finding.sentence).left(600), true);
        if (finding.isAvoided) sentence->setForegroundRole(QPalette::PlaceholderText);
        grid->addWidget(sentence, row, 0);
        const Selection place = finding.tensor.valid() ? Selection::of(finding.tensor, *snapshot().open)
                                : finding.node.valid() ? Selection::of({finding.node}, *snapshot().open)
                                                       : Selection();
        if (place != Selection())
            grid->addWidget(textButton("Show", "show", this, [this, place] { emit selected(place); }), row, 1);
        if (!finding.remedy.empty())
            grid->addWidget(
                textButton(qt(finding.remedy), "remedy", this, [this, finding] { emit remedyChosen(finding); }), row,
                2);
        if (snapshot().gains && snapshot().gains->contains(finding.sentence))
            grid->addWidget(gainLabel(snapshot().gains->at(finding.sentence)), row, 3);
    }
    QLabel* rest = hintLabel();
    rest->setText(count > kMostShown ? QString("… and %1 more.").arg(count - kMostShown)
                  : count > 0        ? ""
                  : snapshot().run && snapshot().recipe.quantizesAnything()
                      ? "None of the known traps shows in this recipe."
                      : "Run and choose a precision, to check the recipe for known traps.");
    grid->addWidget(rest, grid->rowCount(), 0, 1, 4);
    grid->setRowStretch(grid->rowCount() - 1, 1);
    if (QWidget* old = scroll_->takeWidget()) old->deleteLater();  // one of its buttons may have caused this
    scroll_->setWidget(list);
}

}  // namespace ql

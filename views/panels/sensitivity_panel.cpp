#include "views/panels/sensitivity_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

#include <QListView>
#include "views/controls.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

SensitivityPanel::SensitivityPanel()
    : precision_(new QComboBox),
      start_(textButton("Measure each", "rank", this,
                        [this] { emit rankingWanted(static_cast<Precision>(precision_->currentIndex() + 1)); })),
      basis_(elidingLabel()) {
    const auto layerAt = [this](int item) -> const LayerSensitivity& { return ranking_->ranked[item]; };
    table_ = new NodeTable(
        "sensitivity",
        {{"Node, the most harmful first", 40,
          [=, this](int item) { return qt(snapshot().open->titles.nodes[layerAt(item).node]); }},
         {"Operator", 13, [=, this](int item) { return qt(snapshot().model()[layerAt(item).node].op); }},
         {"Figure",
          11,
          [=](int item) { return layerAt(item).isEstimate ? "estimated" : "measured"; },
          {},
          {},
          "An estimate comes from the gradients, and is often off by a few decibels. A measurement runs the model",
          [=](int item, int role) {
              return role == Qt::ForegroundRole && layerAt(item).isEstimate ? theme().faint : QVariant();
          }},
         {"Your metric",
          13,
          {},
          [=](int item) {
              const std::optional<Estimate>& custom = layerAt(item).score.custom;
              return custom ? std::optional(custom->value - custom->reference) : std::nullopt;
          },
          [](double change) { return qt(formatted("{:+.3g}", change)); },
          "The change in your own metric with this node alone quantized"},
         {"KL",
          10,
          {},
          [=](int item) { return layerAt(item).score.divergence.kl(); },
          klText,
          "The logits' KL divergence with this node alone quantized"},
         sqnrColumn(
             "Output", "The output's SQNR with this node alone quantized",
             [=](int item) {
                 return layerAt(item).isEstimate && layerAt(item).score.isOfTokens
                            ? std::nullopt
                            : std::optional(layerAt(item).sqnr());
             },
             [] { return false; }),
         {"Top-1 agrees", 13, {}, [=](int item) { return layerAt(item).score.agreement(); }, shareText},
         precisionColumn("Now", [=, this](int item) { return snapshot().decisionOf(layerAt(item).node).precision; })});
    for (size_t i = 1; i < kPrecisionNames.size(); ++i)
        precision_->addItem("alone in " + precisionText(static_cast<Precision>(i)));
    precision_->setCurrentIndex(static_cast<int>(Precision::Int8) - 1);
    precision_->setAccessibleName("Precision to rank by");
    basis_->setForegroundRole(QPalette::PlaceholderText);

    connect(precision_, &QComboBox::activated, this, &SensitivityPanel::showRanking);

    auto* top = new QHBoxLayout;
    top->addWidget(start_);
    top->addWidget(precision_);
    top->addWidget(basis_, 1);
    fillWithTable(this, top, table_, ".sensitivity.csv");
}

void SensitivityPanel::showRanking() {
    const auto precision = static_cast<Precision>(precision_->currentIndex() + 1);
    ranking_ = snapshot().sensitivity;
    if (snapshot().estimates && (!ranking_ || ranking_->precision != precision))
        ranking_ = std::make_shared<const Sensitivity>(snapshot().estimates->rankingOf(precision));
    std::vector<NodeId> nodes;
    QString basis;
    if (ranking_) {
        std::ranges::transform(ranking_->ranked, std::back_inserter(nodes), &LayerSensitivity::node);
        basis = qt(formatted("{} of {} in {}, {}", nodes.size(), ranking_->groups, nameOf(ranking_->precision),
                             ranking_->evidenceText("sample")));
    }
    const bool isBlocked = ranking_ && !ranking_->blockers.empty() && !ranking_->hasMeasurements();
    const QString blocked = isBlocked ? qt(ranking_->blockerSentence(snapshot().model())) : QString();
    const bool isUnranked = !ranking_ || (nodes.empty() && ranking_->feeds == 0);
    basis_->setText(isUnranked ? "" : isBlocked ? basis + ". " + blocked : basis);
    table_->setHint(!isUnranked ? "No node can take this precision."
                    : isBlocked ? blocked
                    : snapshot().canMeasure()
                        ? "Measure each node to see which do the outputs most harm. A node's own error does not tell."
                        : "Choose samples and Run first.");
    table_->setNodes(snapshot().open, std::move(nodes));
    table_->select(selection());
}

void SensitivityPanel::refresh(Change change) {
    if (!change.snapshot) return table_->select(selection());
    if (std::exchange(shown_, snapshot().precisionToRank()) != snapshot().precisionToRank())
        precision_->setCurrentIndex(static_cast<int>(shown_) - 1);
    if (std::exchange(latest_, snapshot().sensitivity) != snapshot().sensitivity && latest_ &&
        latest_->hasMeasurements())
        precision_->setCurrentIndex(static_cast<int>(latest_->precision) - 1);
    for (int row = 0; row < precision_->count(); ++row)
        static_cast<QListView*>(precision_->view())
            ->setRowHidden(row, !snapshot().offers(static_cast<Precision>(row + 1)));
    start_->setEnabled(snapshot().canMeasure());
    constexpr int kUserMetricColumn = 3;
    table_->setColumnHidden(kUserMetricColumn, snapshot().recipe.task.userMetric.empty());
    showRanking();
}

}  // namespace ql

#include "views/panels/sensitivity_panel.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLabel>
#include <QToolButton>

#include <QListView>
#include "views/controls.h"
#include "views/tables/table_parts.h"
#include "views/wording.h"

namespace ql {

SensitivityPanel::SensitivityPanel()
    : precision_(new QComboBox),
      start_(textButton("Rank the nodes", "rank", this,
                        [this] { emit rankingWanted(static_cast<Precision>(precision_->currentIndex() + 1)); })),
      basis_(elidingLabel()) {
    const auto layerAt = [this](int item) -> const LayerSensitivity& { return snapshot().sensitivity->ranked[item]; };
    table_ = new NodeTable(
        "sensitivity",
        {{"Node, the most harmful first", 40,
          [=, this](int item) { return qt(snapshot().open->titles.nodes[layerAt(item).node]); }},
         {"Operator", 13, [=, this](int item) { return qt(snapshot().model()[layerAt(item).node].op); }},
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
             [=](int item) { return layerAt(item).sqnr(); }, [] { return false; }),
         {"Top-1 agrees", 13, {}, [=](int item) { return layerAt(item).score.agreement(); }, shareText},
         precisionColumn("Now", [=, this](int item) { return snapshot().decisionOf(layerAt(item).node).precision; })});
    for (size_t i = 1; i < kPrecisionNames.size(); ++i)
        precision_->addItem("alone in " + precisionText(static_cast<Precision>(i)));
    precision_->setCurrentIndex(static_cast<int>(Precision::Int8) - 1);
    precision_->setAccessibleName("Precision to rank by");
    basis_->setForegroundRole(QPalette::PlaceholderText);

    auto* top = new QHBoxLayout;
    top->addWidget(start_);
    top->addWidget(precision_);
    top->addWidget(basis_, 1);
    fillWithTable(this, top, table_, ".sensitivity.csv");
}

void SensitivityPanel::refresh(Change change) {
    if (change.snapshot) {
        const Sensitivity* ranking = snapshot().sensitivity.get();
        if (std::exchange(shown_, snapshot().precisionToRank()) != snapshot().precisionToRank())
            precision_->setCurrentIndex(static_cast<int>(shown_) - 1);
        for (int row = 0; row < precision_->count(); ++row)
            static_cast<QListView*>(precision_->view())
                ->setRowHidden(row, !snapshot().offers(static_cast<Precision>(row + 1)));
        std::vector<NodeId> nodes;
        if (ranking != nullptr)
            std::ranges::transform(ranking->ranked, std::back_inserter(nodes), &LayerSensitivity::node);
        basis_->setText(ranking == nullptr
                            ? ""
                            : qt(formatted("{} of {} in {}, on the first {}", nodes.size(), ranking->groups,
                                           nameOf(ranking->precision), countText(ranking->feeds, "sample"))));
        start_->setEnabled(snapshot().canMeasure());
        table_->setHint(ranking != nullptr ? "No node can take this precision."
                        : snapshot().canMeasure()
                            ? "Rank the nodes to see which do the outputs most harm. A node's own error does not tell."
                            : "Choose samples and Run first.");
        constexpr int kUserMetricColumn = 2;
        table_->setColumnHidden(kUserMetricColumn, snapshot().recipe.task.userMetric.empty());
        table_->setNodes(snapshot().open, std::move(nodes));
    }
    table_->select(selection());
}

}  // namespace ql

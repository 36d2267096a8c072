#include "views/tables/layers_table.h"

#include <QBoxLayout>

#include "core/quant/statistics/rebin.h"
#include "core/quant/statistics/work.h"
#include "views/tables/node_search.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

QList<double> barsOf(const TensorRecord* record) {
    constexpr int kBars = 40;
    if (record == nullptr || record->statistics.bins.empty()) return {};
    const Statistics& statistics = record->statistics;
    const std::vector<double> shares =
        sharesOn(linearGrid({statistics.min, statistics.max}, kBars, combStep(statistics)), statistics);
    const double greatest = std::max(std::ranges::max(shares), 1e-300);
    QList<double> bars;
    for (const double share : shares) bars << std::sqrt(share / greatest);  // so that tails show
    return bars;
}

}  // namespace

LayersTable::LayersTable() : table_(new NodeTable("layers", columns())) {
    auto* search = new NodeSearch("filter", "Filter by name, module, operator or tensor");
    table_->filterBy(search);
    auto* top = new QHBoxLayout;
    top->addWidget(search, 1);
    fillWithTable(this, top, table_, ".layers.csv");
}

std::vector<RowsModel::Column> LayersTable::columns() {
    const auto endOf = [this](double Statistics::* end) {
        return [this, end](int item) {
            const TensorRecord* record = snapshot().recordOf(outputOf(item));
            return record != nullptr && record->statistics.count > 0 ? std::optional(record->statistics.*end)
                                                                     : std::nullopt;
        };
    };
    const auto precision = [this](int item) {
        const Decision& decision = snapshot().decisionOf(table_->nodeOf(item));
        return decision.computes ? std::optional(decision.precision) : std::nullopt;
    };
    using Layer = ModelSizes::Layer;
    const auto sizeOf = [this](double (*figure)(const Layer&)) {
        return [this, figure](int item) {
            const double size = figure(snapshot().sizes()->layers[table_->nodeOf(item)]);
            return size > 0 ? std::optional(size) : std::nullopt;
        };
    };
    const auto shape = [this](int item) {
        return outputOf(item).valid() ? qt(snapshot().sizes()->shapeText(snapshot().model(), outputOf(item))) : "";
    };
    const auto brief = [](double count) { return qt(magnitudeText(count)); };
    const auto time = [this](int item) { return snapshot().millisecondsOf(table_->nodeOf(item)); };
    const auto isStale = [this] { return snapshot().isComparisonStale; };
    return {
        {"Node", 26, [this](int item) { return qt(snapshot().open->titles.nodes[table_->nodeOf(item)]); }},
        {"Operator", 12, [this](int item) { return qt(snapshot().model()[table_->nodeOf(item)].qualifiedOp()); }},
        precisionColumn("Precision", precision),
        {.title = "Output", .digits = 17, .text = shape},
        {"Parameters", 11, {}, sizeOf([](const Layer& layer) { return static_cast<double>(layer.parameters); }), brief},
        {"MACs",
         9,
         {},
         sizeOf([](const Layer& layer) { return layer.isKnown ? layer.macs : 0; }),
         brief,
         "Multiply-accumulates for one sample. Where sizes are open, run samples or give input sizes (Ctrl+I)"},
        {"Memory",
         9,
         {},
         sizeOf([](const Layer& layer) { return layer.isKnown ? layer.activationBytes : 0; }),
         [](double bytes) { return qt(byteText(std::llround(bytes))); },
         "Of the node's outputs, for one sample"},
        sqnrColumn(
            "Local", "SQNR of rounding the node's output, by itself",
            [this](int item) { return snapshot().localSqnr(outputOf(item)); }, isStale),
        sqnrColumn(
            "Accumulated", "SQNR of the node's output against the reference run",
            [this](int item) { return snapshot().accumulatedSqnr(outputOf(item)); }, isStale),
        {"Min", 9, {}, endOf(&Statistics::min), numberText},
        {"Max", 9, {}, endOf(&Statistics::max), numberText},
        {.title = "  Distribution",
         .digits = 13,
         .look =
             [this](int item, int role) {
                 return role == RowsModel::kBarsRole ? QVariant::fromValue(barsOf(snapshot().recordOf(outputOf(item))))
                                                     : QVariant();
             }},
        {"ms",
         7,
         {},
         time,
         [](double figure) { return QString::number(figure, 'f', 3); },
         "For one sample in the FP32 run, with no nodes fused"},
        {.title = "  Note",
         .digits = 12,
         .text = [this](int item) { return noteOf(table_->nodeOf(item)); },
         .look = [](int, int role) { return role == Qt::ForegroundRole ? theme().faint : QVariant(); }},
    };
}

QString LayersTable::noteOf(NodeId node) const {
    const Decision& decision = snapshot().decisionOf(node);
    const NodeSupport& support = snapshot().open->support[node];
    if (support.support == Support::None) return "cannot run: " + qt(support.problem);
    if (decision.computes && !decision.note.empty())
        return (decision.precision != decision.asked ? "not " + precisionText(decision.asked) + ": " : "risk: ") +
               qt(decision.note);
    return support.support == Support::Fallback ? "computed by ONNX Runtime"
           : snapshot().isLeftToCpu(node)       ? "ran on the CPU"
                                                : "";
}

void LayersTable::refresh(Change change) {
    if (change.snapshot) table_->setNodes(snapshot().open, snapshot().open->layers);
    table_->select(selection());
}

}  // namespace ql

#include "views/tables/layers_model.h"

#include "core/calibration/rebin.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

bool isNumber(int column) {
    return column == LayersModel::kMin || column == LayersModel::kMax || column == LayersModel::kAccumulated;
}
QVariant alignmentOf(int column) {
    return static_cast<int>(
        (column == LayersModel::kMin || column == LayersModel::kMax ? Qt::AlignRight : Qt::AlignLeft) |
        Qt::AlignVCenter);
}

}  // namespace

void LayersModel::show(const Snapshot& snapshot) {
    if (snapshot.open == snapshot_.open) {
        snapshot_ = snapshot;
        if (!nodes_.empty()) emit dataChanged(index(0, kPrecision), index(rowCount({}) - 1, kColumns - 1));
        return;
    }
    beginResetModel();
    snapshot_ = snapshot;
    nodes_ = liveNodes(snapshot.model());
    std::erase_if(nodes_, [&](NodeId id) {
        return snapshot.model()[id].output().valid() && snapshot.open->constant[snapshot.model()[id].output()];
    });
    rows_.assign(snapshot.model().nodes.size(), -1);
    for (int row = 0; const NodeId id : nodes_) rows_[id] = row++;
    endResetModel();
}

std::optional<double> LayersModel::numberAt(NodeId node, int column) const {
    const TensorId output = snapshot_.model()[node].output();
    if (column == kAccumulated) return snapshot_.accumulatedSqnr(output);
    const Statistics* statistics = snapshot_.statisticsOf(output);
    if (statistics == nullptr || statistics->count == 0) return std::nullopt;
    return column == kMin ? statistics->min : statistics->max;
}

QString LayersModel::textAt(NodeId node, int column) const {
    if (isNumber(column)) {
        const std::optional<double> number = numberAt(node, column);
        return !number ? "" : column == kAccumulated ? sqnrText(*number) : numberText(*number);
    }
    const Decision decision = snapshot_.decisionOf(node);
    const NodeSupport& support = snapshot_.open->support[node];
    switch (column) {
        case kNode: return qt(snapshot_.open->labels[node]);
        case kOperator: return qt(snapshot_.model()[node].qualifiedOp());
        case kPrecision: return decision.computes ? precisionText(decision.precision) : "";
        case kNote:
            if (support.support == Support::None) return "cannot run: " + qt(support.problem);
            if (decision.computes && !decision.note.empty())
                return (decision.isLeftOut() ? "not " + precisionText(decision.asked) + ": " : "risk: ") +
                       qt(decision.note);
            return support.support == Support::Fallback ? "computed by ONNX Runtime"
                   : snapshot_.isLeftToCpu(node)        ? "ran on the CPU"
                                                        : "";
        default: return {};
    }
}

QList<double> LayersModel::barsOf(NodeId node) const {
    constexpr int kBars = 40;
    const Statistics* statistics = snapshot_.statisticsOf(snapshot_.model()[node].output());
    if (statistics == nullptr || statistics->bins.empty()) return {};
    const std::vector<double> shares =
        sharesOn(linearGrid({statistics->min, statistics->max}, kBars, combStep(*statistics)), *statistics);
    const double greatest = std::max(std::ranges::max(shares), 1e-300);
    QList<double> bars;
    for (const double share : shares) bars << std::sqrt(share / greatest);  // so that tails show
    return bars;
}

QVariant LayersModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const NodeId node = nodes_[index.row()];
    const int column = index.column();
    switch (role) {
        case Qt::DisplayRole: return textAt(node, column);
        case Qt::ToolTipRole:
            return column == kNode || column == kNote ? plainTooltip(textAt(node, column)) : QVariant();
        case Qt::TextAlignmentRole: return alignmentOf(column);
        case Qt::ForegroundRole:
            return column == kNote || (column == kAccumulated && snapshot_.isStale) ? QVariant(theme().faint)
                                                                                    : QVariant();
        case Qt::DecorationRole: {
            const std::optional<double> sqnr =
                column == kAccumulated && !snapshot_.isStale ? numberAt(node, column) : std::nullopt;
            return sqnr && *sqnr != HUGE_VAL ? QVariant(errorColour(*sqnr)) : QVariant();
        }
        case kSortRole:
            if (isNumber(column)) return numberAt(node, column).value_or(HUGE_VAL);
            return column == kNode || column == kDistribution ? QVariant(index.row()) : textAt(node, column);
        case kSearchRole: return textAt(node, kNode) + " " + textAt(node, kOperator);
        case kBarsRole: return QVariant::fromValue(barsOf(node));
        default: return {};
    }
}

QVariant LayersModel::headerData(int section, Qt::Orientation orientation, int role) const {
    constexpr std::array<const char*, kColumns> kTitles{"Node", "Operator",       "Precision",   "Min",
                                                        "Max",  "  Distribution", "Accumulated", "Note"};
    if (orientation != Qt::Horizontal || section < 0 || section >= kColumns) return {};
    if (role == Qt::TextAlignmentRole) return alignmentOf(section);
    if (role == Qt::ToolTipRole && section == kAccumulated) return "SQNR of the node's output against the FP32 run";
    return role == Qt::DisplayRole ? kTitles[section] : QVariant();
}

}  // namespace ql

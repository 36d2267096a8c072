#include "views/panels/inspector.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QFileInfo>
#include <QHeaderView>
#include <QLabel>
#include <QStandardItemModel>
#include <QToolButton>
#include <QTreeWidget>
#include <numeric>

#include <QListView>
#include <QStyledItemDelegate>
#include "core/layout/diagram.h"
#include "core/model/labels.h"
#include "core/model/schema.h"
#include "core/quant/plan/rescale_notes.h"
#include "core/quant/recipe/rules.h"
#include "core/quant/statistics/work.h"
#include "views/controls.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kTensorRole = Qt::UserRole;
constexpr int kCostRole = Qt::UserRole + 1;
constexpr size_t kMostListed = 200;
constexpr const char* kNeedsSizes = "needs a run, or Ctrl+I";

template <class T>
std::string valueText(const T& value) {
    if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
        return formatted("{}", value);
    } else if constexpr (std::is_same_v<T, WeightPtr>) {
        return ValueType::of(value->type(), value->shape()).describe();
    } else if constexpr (std::is_same_v<T, GraphId>) {
        return "a graph";
    } else if constexpr (std::is_same_v<T, RawAttribute>) {
        return byteText(value.bytes.size());
    } else {
        std::vector<std::string> parts;
        for (size_t i = 0; i < std::min(value.size(), kMostListed); ++i) parts.push_back(formatted("{}", value[i]));
        return joinText(parts) + (value.size() > kMostListed ? ", …" : "");
    }
}

/// The layer's format as it was emitted; empty if its precision says it all.
QString formatText(const Plan* plan, NodeId layer) {
    if (plan == nullptr) return {};
    const Decision& decision = plan->decisions[layer];
    Format format = decision.precision;
    if (const auto found = plan->weights.find(layer); found != plan->weights.end() && found->second.blocks.levels) {
        const BlockMatrix& matrix = found->second.blocks.matrix;
        format.block = matrix.block;
        format.symmetry = matrix.zeros.valid() ? Symmetry::Asymmetric : Symmetry::Symmetric;
    } else if (quantizesActivations(decision.precision) && decision.ruleFormat.hasOptions()) {
        format = decision.formatIn(plan->recipe);
    }
    return format.hasOptions() ? qt(format.title()) + "." : QString();
}

/// What recovery did to the layer, and what each step gained at its output; empty if nothing.
QString recoveryOf(const Plan* plan, NodeId layer) {
    if (plan == nullptr || !plan->recoveries.contains(layer)) return {};
    QStringList parts;
    for (const auto& [algorithm, gain] : plan->recoveries.at(layer))
        parts << (algorithm == Algorithm::Gptq ? "GPTQ" : qt(nameIn(kAlgorithmNames, algorithm))) +
                     (gain ? QString::asprintf(" %+.1f\u00A0dB", *gain) : "");
    return "Recovery: " + parts.join(", ") + ".";
}

/// Shows each precision's estimated cost after its name, in the open list only.
class CostDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

private:
    void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
        QStyledItemDelegate::initStyleOption(option, index);
        if (const QString cost = index.data(kCostRole).toString(); !cost.isEmpty()) option->text += "   " + cost;
    }
};

}  // namespace

Inspector::Inspector()
    : title_(elidingLabel()),
      note_(plainLabel({}, true)),
      precision_(new QComboBox),
      rows_(new QTreeWidget),
      everyBlock_(textButton({}, "everyBlock", this, [this] {
          emit selected(Selection::of(snapshot().open->repeats.inEveryBlock(selection().nodes), *snapshot().open));
      })) {
    everyBlock_->setToolTip("Select the same in every block, so that a choice applies to all (Ctrl+Shift+B)");
    QFont heading = font();
    heading.setBold(true);
    heading.setPointSizeF(heading.pointSizeF() * 1.15);
    title_->setFont(heading);
    title_->setObjectName("inspectorTitle");
    note_->setObjectName("inspectorNote");
    note_->setFont(smallerFont(font()));
    note_->setForegroundRole(QPalette::PlaceholderText);
    precision_->setAccessibleName("Precision");
    precision_->setPlaceholderText("mixed");
    for (size_t i = 0; i < kPrecisionNames.size(); ++i)
        precision_->addItem(icon(static_cast<Precision>(i)), precisionText(static_cast<Precision>(i)));
    precision_->setItemDelegate(new CostDelegate(precision_));
    precision_->setIconSize({10, 10});
    rows_->setObjectName("properties");
    rows_->setAccessibleName("Properties");
    rows_->setMinimumHeight(40);
    rows_->setColumnCount(2);
    rows_->setHeaderHidden(true);
    rows_->setRootIsDecorated(false);
    rows_->setTextElideMode(Qt::ElideMiddle);
    rows_->setColumnWidth(0, 13 * fontMetrics().horizontalAdvance('0'));

    auto* top = new QHBoxLayout;
    top->addWidget(title_, 1);
    top->addWidget(everyBlock_);
    top->addWidget(precision_);
    QToolButton* format = textButton("…", "moreFormats", this, [this] { emit formatWanted(); });
    format->setToolTip("Choose the bits, the block size and the symmetry too (0)");
    format->setAccessibleName("Format");
    top->addWidget(format);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins(8, 4, 8, 0);
    column->setSpacing(4);
    column->addLayout(top);
    column->addWidget(note_);
    column->addWidget(rows_, 1);

    connect(precision_, &QComboBox::activated, this,
            [this](int index) { emit precisionChosen(static_cast<Precision>(index)); });
    connect(rows_, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
        if (item != nullptr && item->data(0, kTensorRole).isValid())
            emit selected({selection().nodes, {item->data(0, kTensorRole).toInt()}});
    });
    connect(rows_, &QTreeWidget::itemActivated, this, [this](const QTreeWidgetItem* item) {
        if (!item->data(0, kTensorRole).isValid()) return;
        const TensorId tensor{item->data(0, kTensorRole).toInt()};
        const NodeId maker = snapshot().model()[tensor].producer;
        const bool isOwn = !maker.valid() || (!selection().nodes.empty() && maker == selection().nodes.back());
        const std::vector<NodeId> next =
            isOwn || snapshot().open->constant[tensor] ? snapshot().open->uses.readers[tensor] : std::vector{maker};
        // Later, since this row goes when the selection changes.
        if (!next.empty())
            QMetaObject::invokeMethod(
                this, [this, chosen = Selection{next, tensor}] { emit selected(chosen); }, Qt::QueuedConnection);
    });
}

void Inspector::addHeading(const QString& title) {
    auto* item = new QTreeWidgetItem(rows_, {title});
    QFont bold = font();
    bold.setBold(true);
    item->setFont(0, bold);
    item->setFlags(Qt::ItemIsEnabled);
    item->setFirstColumnSpanned(true);
}

QTreeWidgetItem* Inspector::addRow(const QString& key, const QString& value) {
    constexpr int kLongest = 2000;
    auto* item = new QTreeWidgetItem(rows_, {"  " + key, value.left(kLongest).simplified()});
    item->setFlags(Qt::ItemIsEnabled);
    item->setToolTip(0, plainTooltip(key));
    item->setToolTip(1, plainTooltip(value.left(kLongest)));
    return item;
}

QString Inspector::typeText(TensorId tensor) const {
    const Model& model = snapshot().model();
    const ValueType& type = model[tensor].type;
    if (!type.dims && !snapshot().sizes()->shapes[tensor].isKnown()) return qt(type.describe());
    return qt(formatted("{} {}", dtypeName(type.element), snapshot().sizes()->shapeText(model, tensor)));
}

/// Of all the selected nodes together.
QString Inspector::sizeText() const {
    const ModelSizes& sizes = *snapshot().sizes();
    ModelSizes::Layer sum;
    for (const NodeId id : selection().nodes) {
        const ModelSizes::Layer& layer = sizes.layers[id];
        sum.parameters += layer.parameters;
        sum.macs += layer.macs;
        sum.activationBytes += layer.activationBytes;
        sum.isKnown = sum.isKnown && layer.isKnown;
    }
    QStringList parts;
    if (sum.parameters > 0) parts << qt(magnitudeText(static_cast<double>(sum.parameters))) + " parameters";
    if (sum.isKnown && sum.macs > 0)
        parts << qt(magnitudeText(sum.macs)) + " MACs (" + shareText(sum.macs / sizes.macs) + ")";
    if (sum.isKnown) parts << qt(byteText(std::llround(sum.activationBytes))) + " out";
    return parts.join(" · ");
}

void Inspector::addTensor(const QString& key, TensorId tensor) {
    if (!tensor.valid() || rows_->topLevelItemCount() > kMostListed) return;
    const Value& value = snapshot().model()[tensor];
    QTreeWidgetItem* item = addRow(key, typeText(tensor) + (snapshot().open->constant[tensor] ? ", constant" : ""));
    item->setFlags(Qt::ItemIsEnabled | Qt::ItemIsSelectable);
    item->setData(0, kTensorRole, tensor.index);
    item->setToolTip(1, plainTooltip(qt(value.name + ", declared as " + value.type.describe()) +
                                     "\nClick for its histogram; double-click to follow it"));
}

void Inspector::listModel() {
    const Model& model = snapshot().model();
    title_->setText(QFileInfo(qt(snapshot().recipe.data.model)).fileName());
    for (const auto& [title, tensors] : {std::pair("Inputs", model.inputs()), {"Outputs", model.outputs()}}) {
        addHeading(title);
        const auto bundles = bundlesOf(model, tensors);
        std::set<TensorId> bundled;
        for (const auto& [stem, members] : bundles) bundled.insert(members.begin(), members.end());
        for (const TensorId id : tensors)
            if (!bundled.contains(id)) addTensor(qt(model[id].name), id);
        for (const auto& [stem, members] : bundles)
            addTensor(qt(formatted("{}* ×{}", stem, members.size())), members.front());
    }
    addHeading("Model");
    addRow("nodes", QLocale(QLocale::English).toString(std::ssize(model.nodes) + 0LL));
    addRow("parameters", QLocale(QLocale::English).toString(snapshot().open->parameters + 0LL) +
                             qt(formatted(" ({})", byteText(snapshot().open->weightBytes))));
    const ModelSizes& sizes = *snapshot().sizes();
    const std::string basis = sizes.basisText(model);
    const bool isKnown = std::ranges::all_of(
        sizes.layers, [](const ModelSizes::Layer& layer) { return layer.isKnown || layer.macs == 0; });
    addRow("MACs", isKnown ? qt(magnitudeText(sizes.macs)) : kNeedsSizes);
    if (isKnown) addRow("activations", qt(byteText(std::llround(sizes.peakActivationBytes))) + " at their peak");
    if (isKnown && !basis.empty()) addRow({}, qt(basis));
    for (const auto& [domain, version] : model.opsets)
        addRow("opset", qt(formatted("{} {}", domainName(domain), version)));
    if (!model.producer.empty()) addRow("producer", qt(model.producer));
    for (const auto& [key, value] : model.metadata)
        if (!key.starts_with(kRescaleKey)) addRow(qt(key), qt(value));
    addHeading("Operators");
    for (const auto& [op, count] : snapshot().open->operators) addRow(qt(op), QString::number(count));
}

void Inspector::listNode(NodeId id) {
    const Model& model = snapshot().model();
    const Node& node = model[id];
    const size_t others = selection().nodes.size() - 1;
    title_->setText(qt(formatted("{}{}", node.qualifiedOp(), others > 0 ? formatted(" and {} more", others) : "")));
    addRow("name", qt(snapshot().open->labels[id]));
    if (const std::string& module = snapshot().open->titles.modules[id]; !module.empty()) addRow("module", qt(module));
    addHeading("Inputs");
    for (size_t i = 0; i < node.inputs.size(); ++i) addTensor(qt(inputName(node, i)), node.inputs[i]);
    addHeading("Outputs");
    for (size_t i = 0; i < node.outputs.size(); ++i) addTensor(qt(outputName(node, i)), node.outputs[i]);
    if (const NodeId last = snapshot().open->groups.of(id).back(); last != id)
        addTensor("after " + qt(model[last].op), model[last].output());
    if (!node.attributes.empty()) addHeading("Attributes");
    for (const Attribute& attribute : node.attributes)
        addRow(qt(attribute.name), qt(std::visit([](const auto& value) { return valueText(value); }, attribute.value)));
}

void Inspector::describePrecision() {
    for (int i = 0; i < precision_->count(); ++i) {
        const std::string reason =
            whyUnavailable(snapshot().model(), snapshot().recipe, selection().nodes, static_cast<Precision>(i));
        QStandardItem* item = static_cast<QStandardItemModel*>(precision_->model())->item(i);
        item->setEnabled(reason.empty());
        static_cast<QListView*>(precision_->view())->setRowHidden(i, !snapshot().offers(static_cast<Precision>(i)));
        item->setToolTip(reason.empty() ? QString() : plainTooltip(qt(reason)));
        item->setData(estimatedCostText(snapshot(), selection().nodes, static_cast<Precision>(i)), kCostRole);
    }
    precision_->view()->setMinimumWidth(precision_->view()->sizeHintForColumn(0) + 8);
    if (selection().nodes.empty()) {
        precision_->setCurrentIndex(snapshot().recipe.rules.empty() ? static_cast<int>(snapshot().recipe.base) : -1);
        note_->hide();
        return;
    }
    const NodeId id = selection().nodes.back();
    const Decision& decision = snapshot().decisionOf(id);
    const bool isSame = std::ranges::all_of(
        selection().nodes, [&](NodeId each) { return snapshot().decisionOf(each).precision == decision.precision; });
    precision_->setCurrentIndex(isSame ? static_cast<int>(decision.precision) : -1);
    QStringList notes{sizeText()};
    notes.removeAll("");
    const NodeSupport& support = snapshot().open->support[id];
    if (support.support != Support::Native)
        notes << (support.support == Support::None ? "This node cannot run: " + qt(support.problem) + "."
                                                   : "ONNX Runtime computes this node.");
    if (snapshot().isLeftToCpu(id)) notes << "It ran on the CPU, not on the GPU.";
    if (!decision.note.empty())
        notes << (decision.precision != decision.asked ? "Not " + precisionText(decision.asked) + ": " : "Risk: ") +
                     qt(decision.note) + ".";
    if (const QString format = formatText(snapshot().plan(), snapshot().open->groups.head[id]); !format.isEmpty())
        notes << format;
    if (decision.storage != Precision::Fp32)
        notes << QString("Its weights are stored in %1 bits.").arg(weightBitsOf(decision.storage));
    std::vector<std::string> unit;
    for (const NodeId member : snapshot().open->groups.of(id)) unit.push_back(snapshot().model()[member].op);
    if (unit.size() > 1) notes << qt(joinText(unit, " + ")) + " share one precision.";
    if (const QString steps = recoveryOf(snapshot().plan(), snapshot().open->groups.head[id]); !steps.isEmpty())
        notes << steps;
    note_->setText(notes.join("\n"));
    note_->setVisible(!notes.isEmpty());
}

void Inspector::refresh(Change change) {
    const QSignalBlocker quiet(rows_);
    if (std::exchange(sizes_, snapshot().sizes()) != snapshot().sizes()) change.nodes = true;
    if (change.nodes) {
        rows_->clear();
        selection().nodes.empty() ? listModel() : listNode(selection().nodes.back());
        const Repeats& repeats = snapshot().open->repeats;
        const Repeats::Row* row = selection().nodes.empty() ? nullptr : repeats.rowOf(selection().nodes.back());
        everyBlock_->setVisible(row != nullptr &&
                                repeats.inEveryBlock(selection().nodes).size() > selection().nodes.size());
        if (row != nullptr) everyBlock_->setText(QString("In all %1").arg(row->nodes.size()));
    }
    for (int row = 0; row < rows_->topLevelItemCount() && (change.nodes || change.tensor); ++row) {
        QTreeWidgetItem* item = rows_->topLevelItem(row);
        item->setSelected(item->data(0, kTensorRole) == selection().tensor.index);
    }
    describePrecision();
}

}  // namespace ql

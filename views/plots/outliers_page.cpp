#include "views/plots/outliers_page.h"

#include <QBoxLayout>
#include <QLabel>

#include "core/model/operators.h"
#include "views/controls.h"
#include "views/plots/channel_plots.h"
#include "views/wording.h"

namespace ql {
namespace {

QString sentenceOn(const Plot::Content& content, const QString& noun) {
    QStringList ratios;
    for (const Plot::Series& series : content.series)
        if (const std::optional<double> ratio = peakOverMedian(series))
            ratios << QString::number(*ratio, 'f', *ratio < 10 ? 1 : 0) + "×";
    if (ratios.isEmpty()) return {};
    return QString("The largest %1 is %2 the median%3. ")
        .arg(noun, ratios[0], ratios.size() > 1 ? ", and " + ratios[1] + " after smoothing" : "");
}

}  // namespace

OutliersPage::OutliersPage()
    : byChannel_(new Plot("byChannel")), byToken_(new Plot("byToken")), verdict_(plainLabel({}, true)) {
    verdict_->setObjectName("outliers");
    verdict_->setFont(smallerFont(font()));
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addWidget(byChannel_, 1);
    column->addWidget(byToken_, 1);
    column->addWidget(verdict_);
}

TensorId OutliersPage::tensorFor(const OpenModel& open, const Selection& selection) {
    if (!selection.tensor.valid()) return {};
    const NodeId chosen = selection.nodes.empty() ? (*open.model)[selection.tensor].producer : selection.nodes.back();
    if (!chosen.valid() || open.resultOf(chosen) != selection.tensor) return selection.tensor;
    const Node& layer = (*open.model)[open.groups.head[chosen]];
    return isConvOrMatMul(layer) && layer.input(0).valid() ? layer.input(0) : selection.tensor;
}

void OutliersPage::present(const Snapshot& snapshot, const TensorRecord& record, const TensorValues& values) {
    const Plan* plan = snapshot.plan();
    const Rescale* smoothing =
        plan != nullptr && plan->toSource.contains(values.tensor) ? &plan->toSource.at(values.tensor) : nullptr;
    const QString name = qt(snapshot.open->titles.tensors[values.tensor]);
    Plot::Content content = channelMagnitudePlot(record, smoothing);
    content.title = "Magnitude of " + name + " by channel";
    QString verdict = sentenceOn(content, "channel");
    byChannel_->setContent(std::move(content));

    const Tensor& value = values.values;
    const bool hasTokens = value.valid() && value.rank() > 1 && value.size() > value.shape().back() &&
                           value.shape().back() > 0 && record.channelAxis == value.rank() - 1;
    byToken_->setVisible(hasTokens);
    if (hasTokens) {
        content = tokenMagnitudePlot(value, smoothing);
        content.x.title = QString("token, in sample %1").arg(values.feed);
        content.title = "Magnitude of " + name + " by token";
        verdict += sentenceOn(content, "token");
        byToken_->setContent(std::move(content));
    }
    verdict_->setText(verdict + (smoothing == nullptr ? "This recipe does not smooth it." : ""));
}

FileOffer OutliersPage::offer() const {
    return byChannel_->offer(".outliers", byToken_->isHidden() ? nullptr : byToken_);
}

}  // namespace ql

#include "views/dialogs/verify_dialog.h"

#include <QDialogButtonBox>
#include <QFileInfo>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>
#include <QTabWidget>

#include "views/controls.h"
#include "views/tables/estimates_table.h"
#include "views/tables/rows_view.h"
#include "views/wording.h"

namespace ql {
namespace {

RowsView* kernelsTable(const Verification& result, const Naming& naming) {
    const auto kernels = std::make_shared<std::vector<KernelUsed>>(result.kernels);
    for (KernelUsed& each : *kernels) each.node = naming(each.node);
    std::ranges::stable_sort(*kernels, {}, &KernelUsed::isInteger);
    const auto column = [kernels](const QString& title, int digits, std::string KernelUsed::* field) {
        return RowsModel::Column{title, digits, [kernels, field](int item) { return qt((*kernels)[item].*field); }};
    };
    auto* table = new RowsView("kernels", {column("Node, those in float first", 38, &KernelUsed::node),
                                           column("Kernel", 22, &KernelUsed::kernel),
                                           column("Why it stayed in float, or is not known", 30, &KernelUsed::reason)});
    table->rows().setCount(static_cast<int>(kernels->size()));
    return table;
}

RowsView* timesTable(const Verification& result, const Naming& naming) {
    const auto rows = std::make_shared<const std::vector<TimeRow>>(result.layers);
    const auto column = [rows](const QString& title, double TimeRow::* field, const QString& tip) {
        const auto figure = [rows, field](int item) {
            return (*rows)[item].*field > 0 ? std::optional((*rows)[item].*field) : std::nullopt;
        };
        return RowsModel::Column{
            title, 12, {}, figure, [](double time) { return qt(formatted("{:.3f}", time) + " ms"); }, tip};
    };
    auto* table = new RowsView(
        "layerTimes",
        {{"Layer, the slowest first", 36, [rows, naming](int item) { return qt(naming((*rows)[item].title())); }},
         {"Operator", 18, [rows](int item) { return qt((*rows)[item].op); }},
         column("Source", &TimeRow::sourceMilliseconds,
                "On the first sample; empty if it was fused into another layer"),
         column("Export", &TimeRow::milliseconds, "With the conversions that serve it"),
         column("Converting", &TimeRow::converting, "The part of the export's time that changes types and layouts")});
    table->rows().setCount(static_cast<int>(rows->size()));
    return table;
}

}  // namespace

VerifyDialog::VerifyDialog(const QString& path, const Verification& result, const Naming& naming,
                           const std::function<void()>& saveReport, const std::function<void()>& colourGraph,
                           QWidget* parent)
    : QDialog(parent) {
    setObjectName("verification");
    setWindowTitle(QFileInfo(path).fileName() + " in " + qt(titleOf(result.runtime)));
    auto* form = new QFormLayout(this);
    for (const auto& [title, figures] : result.summary())
        form->addRow(plainLabel(qt(title)), plainLabel(qt(figures), true));
    for (const std::string& remark : result.remarks()) form->addRow(plainLabel(qt(remark), true));
    for (const Finding& finding : result.evaluation.findings) form->addRow(plainLabel(qt(finding.sentence), true));
    if (!result.evaluation.estimates.empty()) {
        auto* estimates = new EstimatesTable("Export");
        estimates->present(result.evaluation.estimates);
        estimates->setFixedHeight(
            (estimates->rowHeight(0) + 2) * (static_cast<int>(result.evaluation.estimates.size()) + 1) + 8);
        form->addRow(estimates);
    }

    auto* tabs = new QTabWidget;
    tabs->setObjectName("verificationTabs");
    tabs->addTab(kernelsTable(result, naming), "&Kernels");
    tabs->addTab(timesTable(result, naming), "&Time of each layer");
    tabs->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    form->addRow(tabs);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    connect(buttons->addButton("Save the &Report…", QDialogButtonBox::ActionRole), &QPushButton::clicked, this,
            saveReport);
    QPushButton* colour = buttons->addButton("Colour the &Graph by Time", QDialogButtonBox::ActionRole);
    colour->setObjectName("colourByTime");
    connect(colour, &QPushButton::clicked, this, colourGraph);
    form->addRow(buttons);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    resize(820, 640);
}

}  // namespace ql

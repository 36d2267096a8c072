#include "views/dialogs/verify_dialog.h"

#include <QDialogButtonBox>
#include <QFileInfo>
#include <QFormLayout>
#include <QLabel>
#include <QPushButton>

#include "views/controls.h"
#include "views/tables/estimates_table.h"
#include "views/tables/rows_view.h"
#include "views/wording.h"

namespace ql {

VerifyDialog::VerifyDialog(const QString& path, const Verification& result, const std::function<void()>& saveReport,
                           QWidget* parent)
    : QDialog(parent) {
    setObjectName("verification");
    setWindowTitle(QFileInfo(path).fileName() + " in ONNX Runtime");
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

    const auto kernels = std::make_shared<std::vector<KernelUsed>>(result.kernels);
    std::ranges::stable_sort(*kernels, {}, &KernelUsed::isInteger);
    const auto column = [kernels](const QString& title, int digits, std::string KernelUsed::* field) {
        return RowsModel::Column{title, digits, [kernels, field](int item) { return qt((*kernels)[item].*field); }};
    };
    auto* table = new RowsView("kernels", {column("Node, those in float first", 30, &KernelUsed::node),
                                           column("Kernel", 22, &KernelUsed::kernel),
                                           column("Why it stayed in float", 30, &KernelUsed::reason)});
    table->rows().setCount(static_cast<int>(kernels->size()));
    table->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    form->addRow(table);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
    connect(buttons->addButton("Save the &Report…", QDialogButtonBox::ActionRole), &QPushButton::clicked, this,
            saveReport);
    form->addRow(buttons);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    resize(820, 600);
}

}  // namespace ql

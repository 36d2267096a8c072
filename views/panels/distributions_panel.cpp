#include "views/panels/distributions_panel.h"

#include <QBoxLayout>
#include <QStackedWidget>
#include <QTabBar>
#include <QToolButton>

#include "views/controls.h"
#include "views/plots/by_sample_page.h"
#include "views/plots/depth_page.h"
#include "views/plots/pins_page.h"
#include "views/tables/table_parts.h"

namespace ql {

DistributionsPanel::DistributionsPanel()
    : tabs_(tabBar("distributionTabs", {"Along the depth", "By sample", "Pinned"})),
      depth_(new DepthPage),
      bySample_(new BySamplePage),
      pins_(new PinsPage),
      pages_(new QStackedWidget) {
    for (QWidget* page : std::array<QWidget*, 3>{depth_, bySample_, pins_}) pages_->addWidget(page);
    const std::array controls{depth_->controls(), bySample_->controls(), pins_->controls()};
    QBoxLayout* top = controlRow({tabs_, controls[kDepth], controls[kBySample], controls[kPinned]}, nullptr);
    top->setStretchFactor(controls[kBySample], 100);
    top->addStretch(1);
    top->addWidget(
        iconButton(Icon::Save, "saveDistributions", "Save the plot or its figures…", this, [this] { save(); }));
    panelColumn(this, top)->addWidget(pages_, 1);

    const auto showPage = [this, controls](int page) {
        pages_->setCurrentIndex(page);
        for (int each = 0; QWidget* control : controls) control->setVisible(each++ == page);
    };
    showPage(kDepth);
    connect(tabs_, &QTabBar::currentChanged, this, showPage);
    connect(depth_, &Panel::selected, this, &Panel::selected);
}

void DistributionsPanel::refresh(Change /*change*/) {
    depth_->present(snapshot(), selection());
    bySample_->present(snapshot(), selection());
}

void DistributionsPanel::pin(const QString& title, const Statistics& statistics) {
    pins_->pin(title, statistics);
    tabs_->setCurrentIndex(kPinned);
}

bool DistributionsPanel::isBusy() const { return depth_->isBusy(); }

void DistributionsPanel::save() {
    const int page = tabs_->currentIndex();
    if (page == kDepth) emit fileOffered(depth_->offer());
    if (page == kBySample) emit fileOffered(bySample_->offer());
    if (page == kPinned) emit fileOffered(pins_->offer());
}

}  // namespace ql

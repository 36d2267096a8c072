#include "views/panels/drawer.h"

#include <QBoxLayout>
#include <QStackedWidget>
#include <QToolButton>

namespace ql {
namespace {

QToolButton* buttonFor(QAction* action) {
    auto* button = new QToolButton;
    button->setObjectName("show" + action->iconText());
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    return button;
}

}  // namespace

Drawer::Drawer(QWidget* view)
    : QSplitter(Qt::Vertical), lower_(new QWidget), strip_(new QHBoxLayout), pages_(new QStackedWidget) {
    strip_->setContentsMargins(4, 0, 4, 0);
    strip_->setSpacing(2);
    strip_->addStretch();
    auto* column = new QVBoxLayout(lower_);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addLayout(strip_);
    column->addWidget(pages_, 1);
    pages_->setSizePolicy(QSizePolicy::Ignored,
                          QSizePolicy::Preferred);  // else the widest page would squeeze the docks
    pages_->hide();
    lower_->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    addWidget(view);
    addWidget(lower_);
    setChildrenCollapsible(false);
    setStretchFactor(0, 1);
}

QAction* Drawer::add(const QString& title, QWidget* page) {
    const int index = pages_->addWidget(page);
    auto* action = new QAction(title, this);
    action->setCheckable(true);
    connect(action, &QAction::triggered, this, [this, index](bool opens) { showPage(opens ? index : -1); });
    strip_->insertWidget(index, buttonFor(action));
    return actions_.emplace_back(action);
}

void Drawer::addToEnd(QAction* action) { strip_->addWidget(buttonFor(action)); }
void Drawer::open(const QWidget* page) { showPage(pages_->indexOf(page)); }
bool Drawer::holds(const QWidget* page) const { return pages_->indexOf(page) >= 0; }

void Drawer::showPage(int index) {
    if (!pages_->isHidden()) openHeight_ = lower_->height();
    for (int each = 0; each < actions_.size(); ++each) actions_[each]->setChecked(each == index);
    pages_->setCurrentIndex(index);
    pages_->setVisible(index >= 0);
    lower_->setSizePolicy(QSizePolicy::Preferred, index >= 0 ? QSizePolicy::Preferred : QSizePolicy::Fixed);
    lower_->layout()->activate();
    const int lower = index < 0 ? strip_->sizeHint().height() : openHeight_ > 0 ? openHeight_ : height() * 44 / 100;
    setSizes({height() - handleWidth() - lower, lower});
}

}  // namespace ql

#include "views/panels/drawer.h"

#include <QBoxLayout>
#include <QLabel>
#include <QStackedWidget>
#include <QToolButton>
#include "views/controls.h"

namespace ql {

Drawer::Drawer(QWidget* view)
    : QSplitter(Qt::Vertical), lower_(new QWidget), strip_(new QHBoxLayout), pages_(new QStackedWidget) {
    strip_->setContentsMargins(4, 0, 4, 0);
    strip_->setSpacing(0);
    strip_->addStretch();
    auto* column = new QVBoxLayout(lower_);
    column->setContentsMargins({});
    column->setSpacing(2);
    column->addLayout(strip_);
    column->addWidget(pages_, 1);
    pages_->setSizePolicy(QSizePolicy::Ignored,
                          QSizePolicy::Preferred);  // else the widest page would squeeze the docks
    pages_->hide();
    lower_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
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
    QToolButton* button = actionButton(action, "show" + title);
    strip_->insertWidget(strip_->count() - 1, button);
    connect(action, &QAction::visibleChanged, this, [this, action, button] {
        button->setVisible(action->isVisible());
        if (!action->isVisible() && action->isChecked()) showPage(-1);
        fitQuestions();
    });
    return actions_.emplace_back(action);
}

void Drawer::addQuestion(const QString& question) {
    QLabel* label = plainLabel(question);
    label->setFont(smallerFont(font()));
    label->setForegroundRole(QPalette::PlaceholderText);
    label->setContentsMargins(actions_.isEmpty() ? 2 : 12, 0, 3, 0);
    strip_->insertWidget(strip_->count() - 1, questions_.emplace_back(label));
}

void Drawer::fitQuestions() {
    int wanted = strip_->contentsMargins().left() + strip_->contentsMargins().right();
    for (int place = 0; place < strip_->count(); ++place) {
        QWidget* widget = strip_->itemAt(place)->widget();
        if (widget != nullptr && (!widget->isHidden() || questions_.contains(widget)))
            wanted += widget->sizeHint().width();
    }
    for (QWidget* question : questions_) question->setVisible(wanted <= width());
}

void Drawer::resizeEvent(QResizeEvent* event) {
    QSplitter::resizeEvent(event);
    fitQuestions();
}
void Drawer::open(const QWidget* page) { showPage(pages_->indexOf(page)); }
bool Drawer::holds(const QWidget* page) const { return pages_->indexOf(page) >= 0; }

void Drawer::showPage(int index) {
    if (!pages_->isHidden()) openHeight_ = lower_->height();
    for (int each = 0; each < actions_.size(); ++each) actions_[each]->setChecked(each == index);
    pages_->setCurrentIndex(index);
    pages_->setVisible(index >= 0);
    lower_->setSizePolicy(QSizePolicy::Ignored, index >= 0 ? QSizePolicy::Preferred : QSizePolicy::Fixed);
    lower_->layout()->activate();
    const int lower = index < 0 ? strip_->sizeHint().height() : openHeight_ > 0 ? openHeight_ : height() * 44 / 100;
    setSizes({height() - handleWidth() - lower, lower});
}

}  // namespace ql

#include "views/controls.h"

#include <QBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QSpinBox>
#include <QTabBar>
#include <QToolButton>

namespace ql {

QFont smallerFont(QFont font) {
    font.setPointSizeF(font.pointSizeF() * 0.9);
    return font;
}

QLabel* plainLabel(const QString& words, bool wraps) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(words);
    label->setWordWrap(wraps);
    if (wraps) label->setMinimumWidth(60);  // else one long name would widen the whole panel
    return label;
}

QLabel* elidingLabel() {
    class Eliding : public QLabel {
        void paintEvent(QPaintEvent* /*event*/) override {
            QPainter(this).drawText(rect(), static_cast<int>(alignment()),
                                    fontMetrics().elidedText(text(), Qt::ElideRight, width()));
        }
    };
    auto* label = new Eliding;
    label->setTextFormat(Qt::PlainText);
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    return label;
}

QLabel* hintLabel() {
    QLabel* label = plainLabel({}, true);
    label->setAlignment(Qt::AlignCenter);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QLabel* legendLabel() {
    auto* label = new QLabel;
    label->setTextFormat(Qt::RichText);
    label->setFont(smallerFont(label->font()));
    return label;
}

QString swatch(const QColor& colour, const QString& mark, const QString& words) {
    return QString("<span style='color:%1'>%2</span>&nbsp;%3&nbsp;&nbsp; ")
        .arg(colour.name(), mark, words.toHtmlEscaped().replace(" ", "&nbsp;"));
}

QSpinBox* countBox(int64_t value, int greatest, const QString& forZero) {
    auto* box = new QSpinBox;
    box->setMaximum(greatest);
    box->setValue(static_cast<int>(value));
    box->setSpecialValueText(forZero);
    return box;
}

QTabBar* tabBar(const QString& name, const QStringList& titles) {
    // In the dark theme a tab's own shading does not show which is open.
    class Marking : public QTabBar {
        void paintEvent(QPaintEvent* event) override {
            QTabBar::paintEvent(event);
            const QRect tab = tabRect(currentIndex());
            QPainter(this).fillRect(tab.left() + 1, tab.bottom() - 1, tab.width() - 2, 2, palette().highlight());
        }
    };
    auto* bar = new Marking;
    bar->setObjectName(name);
    bar->setDrawBase(false);
    bar->setExpanding(false);
    bar->setUsesScrollButtons(false);
    for (const QString& title : titles) bar->addTab(title);
    return bar;
}

QToolButton* textButton(const QString& words, const QString& name, QObject* context, const std::function<void()>& act) {
    auto* button = new QToolButton;
    button->setText(words);
    button->setObjectName(name);
    QObject::connect(button, &QToolButton::clicked, context, act);
    return button;
}

QToolButton* iconButton(Icon which, const QString& name, const QString& tip, QObject* context,
                        const std::function<void()>& act) {
    QToolButton* button = textButton(tip, name, context, act);
    button->setIcon(icon(which));
    button->setToolTip(tip);
    button->setAutoRaise(true);
    return button;
}

QToolButton* actionButton(QAction* action, const QString& name) {
    auto* button = new QToolButton;
    button->setObjectName(name);
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    return button;
}

QBoxLayout* withBrowser(QLineEdit* field, const std::function<QString()>& ask) {
    auto* row = new QHBoxLayout;
    row->addWidget(field, 1);
    row->addWidget(textButton("Browse…", "browse", field, [field, ask] {
        if (const QString chosen = ask(); !chosen.isEmpty()) field->setText(chosen);
    }));
    return row;
}

QToolButton* menuButton(const QString& words) {
    auto* button = new QToolButton;
    button->setText(words + " ▾");
    button->setMenu(new QMenu(button));
    button->setPopupMode(QToolButton::InstantPopup);
    button->setAutoRaise(true);
    return button;
}

}  // namespace ql

#include "views/panels/banner.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QToolButton>

#include "views/controls.h"
#include "views/theme.h"

namespace ql {

Banner::Banner()
    : label_(plainLabel({}, true)), offer_(textButton({}, "offer", this, [this] {
          hide();
          std::exchange(act_, {})();
      })) {
    setObjectName("banner");
    label_->setObjectName("message");
    label_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    QToolButton* close = textButton("Close", "close", this, [this] { hide(); });
    close->setAutoRaise(true);
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins(12, 4, 4, 4);
    row->addWidget(label_, 1);
    row->addWidget(offer_, 0, Qt::AlignTop);
    row->addWidget(close, 0, Qt::AlignTop);
    hide();
}

void Banner::withdraw(int cause) {
    if (cause == cause_) hide();
}

void Banner::withdrawUnlessOffering() {
    if (!act_) hide();
}

void Banner::say(Kind kind, int cause, const QString& message, const QString& offer, std::function<void()> act) {
    constexpr int kMostLines = 8;
    constexpr int kLongestLine = 600;
    if (kind == Kind::Warning && kind_ == Kind::Error && !isHidden()) return;
    kind_ = kind;
    cause_ = cause;
    act_ = std::move(act);
    offer_->setText(offer);
    offer_->setVisible(!offer.isEmpty());
    QStringList lines = message.split('\n');
    if (lines.size() > kMostLines)
        lines = lines.first(kMostLines - 1) << QString("… and %1 more").arg(lines.size() - kMostLines + 1);
    for (QString& line : lines)
        if (line.size() > kLongestLine) line = line.left(kLongestLine) + "…";
    label_->setText((kind == Kind::Error ? "Error: " : kind == Kind::Warning ? "Warning: " : "") + lines.join('\n'));
    update();
    show();
}

void Banner::paintEvent(QPaintEvent* /*event*/) {
    const QColor colour = kind_ == Kind::Error     ? theme().error
                          : kind_ == Kind::Warning ? theme().warning
                                                   : theme().range;
    QPainter painter(this);
    painter.fillRect(rect(), translucent(colour, 40));
    painter.fillRect(0, 0, 4, height(), colour);
}

}  // namespace ql

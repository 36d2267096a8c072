#include "views/panels/banner.h"

#include <QBoxLayout>
#include <QLabel>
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
    const QColor colour = kind == Kind::Error ? theme().error : kind == Kind::Warning ? theme().warning : theme().range;
    setStyleSheet(QString("#banner { background: rgba(%1, %2, %3, 40); border-left: 4px solid %4; }")
                      .arg(colour.red())
                      .arg(colour.green())
                      .arg(colour.blue())
                      .arg(colour.name()));
    show();
}

}  // namespace ql

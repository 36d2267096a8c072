#include "views/panels/welcome.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPushButton>

#include "views/controls.h"

namespace ql {
namespace {

QLabel* centred(const QString& words, double scale, bool isFaint) {
    QLabel* label = plainLabel(words);
    QFont font = label->font();
    font.setPointSizeF(font.pointSizeF() * scale);
    font.setBold(scale > 2);
    label->setFont(font);
    label->setAlignment(Qt::AlignCenter);
    if (isFaint) label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QPushButton* largeButton(const QString& words, const char* name) {
    auto* button = new QPushButton(words);
    button->setObjectName(name);
    button->setMinimumSize(200, 44);
    button->setAutoDefault(true);
    return button;
}

}  // namespace

Welcome::Welcome() : recent_(new QVBoxLayout) {
    setAutoFillBackground(true);
    setBackgroundRole(QPalette::Base);
    auto* icon = new QLabel;
    icon->setPixmap(QIcon(":/quantlens.svg").pixmap(88));
    QPushButton* open = largeButton("Open a model…", "openModel");
    QPushButton* sample = largeButton("Try the sample", "trySample");
    connect(open, &QPushButton::clicked, this, &Welcome::openWanted);
    connect(sample, &QPushButton::clicked, this, &Welcome::sampleWanted);

    auto* buttons = new QHBoxLayout;
    buttons->addStretch();
    buttons->addWidget(open);
    buttons->addWidget(sample);
    buttons->addStretch();
    auto* column = new QVBoxLayout(this);
    column->addStretch(2);
    column->addWidget(icon, 0, Qt::AlignHCenter);
    column->addWidget(centred("Quantlens", 2.6, false));
    column->addWidget(centred("See where an ONNX model loses precision, fix it, and export it.", 1.2, false));
    column->addSpacing(24);
    column->addLayout(buttons);
    column->addSpacing(6);
    column->addWidget(
        centred("Or drop a model, a recipe or a capture here. The sample is a small classifier with 100 pictures, and "
                "one layer to find.",
                1, true));
    column->addSpacing(24);
    column->addLayout(recent_);
    column->addStretch(3);
}

void Welcome::showRecent(const QStringList& paths) {
    while (const std::unique_ptr<QLayoutItem> item{recent_->takeAt(0)}) item->widget()->deleteLater();
    if (!paths.isEmpty()) recent_->addWidget(centred("Recent", 1, true));
    for (const QString& path : paths) {
        auto* button = new QPushButton(fontMetrics().elidedText(path, Qt::ElideLeft, 520).replace("&", "&&"));
        button->setFlat(true);
        button->setAutoDefault(true);
        button->setCursor(Qt::PointingHandCursor);
        connect(button, &QPushButton::clicked, this, [this, path] { emit recentWanted(path); });
        recent_->addWidget(button, 0, Qt::AlignHCenter);
    }
}

}  // namespace ql

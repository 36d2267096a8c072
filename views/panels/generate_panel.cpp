#include "views/panels/generate_panel.h"

#include <QCheckBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>
#include <QTextEdit>
#include <QToolButton>

#include "core/task/chat_template.h"
#include "views/controls.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {
namespace {

/// Clear at 0.001, and deepest from 1.
QColor tintOf(double divergence) {
    const double share = std::clamp(1 + std::log10(divergence + 1e-9) / 3, 0.0, 1.0);
    return translucent(theme().quantized, static_cast<int>(170 * share * share));
}

QTextEdit* textBox(const QString& name, const QString& description) {
    auto* box = new QTextEdit;
    box->setObjectName(name);
    box->setAccessibleName(description);
    box->setReadOnly(true);
    box->setMinimumHeight(2 * box->fontMetrics().height());
    return box;
}

bool hasChatTemplate(const Snapshot& snapshot) {
    try {
        return !chatTemplateFileOf(snapshot.model(), snapshot.recipe.task.text).empty();
    } catch (const Error&) {
        return true;  // so that generating reports the side file that cannot be read
    }
}

/// The first `measured` tokens are tinted by their divergences.
void fill(QTextEdit& box, const Generation& generation, const Continuation& side, size_t measured) {
    QTextCursor cursor(box.document());
    QTextCharFormat faint;
    faint.setForeground(theme().faint);
    cursor.insertText(qt(generation.prompt), faint);
    for (size_t i = 0; i < side.pieces.size(); ++i) {
        QTextCharFormat format;
        if (i < measured) {
            format.setBackground(tintOf(generation.divergences[i]));
            format.setToolTip(QString("Token %1: KL %2").arg(i + 1).arg(klText(generation.divergences[i])));
        }
        if (i == generation.firstDivergence()) {
            format.setFontWeight(QFont::Bold);
            format.setFontUnderline(true);
        }
        cursor.insertText(qt(side.pieces[i]).replace('\n', "↵\n"), format);
    }
}

}  // namespace

GeneratePanel::GeneratePanel()
    : prompt_(new QLineEdit),
      chat_(new QCheckBox("As a chat")),
      tokens_(new QSpinBox),
      start_(textButton("Generate", "generate", this, [this] { start(); })),
      reference_(textBox("referenceText", "The source's continuation")),
      quantized_(textBox("quantizedText", "The recipe's continuation")),
      summary_(elidingLabel()),
      legend_(legendLabel()) {
    prompt_->setObjectName("prompt");
    prompt_->setAccessibleName("Prompt");
    prompt_->setPlaceholderText("A text for the model to continue");
    chat_->setObjectName("chat");
    chat_->setToolTip("Give the prompt as a user's message, through the model's chat template");
    tokens_->setAccessibleName("Tokens to add");
    tokens_->setRange(1, 1024);
    tokens_->setValue(static_cast<int>(GenerateOptions().tokens));
    tokens_->setSuffix(" tokens");
    summary_->setObjectName("generationSummary");
    connect(prompt_, &QLineEdit::returnPressed, this, &GeneratePanel::start);

    auto* top = new QHBoxLayout;
    top->addWidget(prompt_, 1);
    top->addWidget(chat_);
    top->addWidget(tokens_);
    top->addWidget(start_);
    auto* bottom = new QHBoxLayout;
    bottom->addWidget(summary_, 1);
    bottom->addWidget(legend_);
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(6, 4, 8, 2);
    grid->setVerticalSpacing(3);
    grid->addLayout(top, 0, 0, 1, 2);
    grid->addWidget(plainLabel("FP32"), 1, 0);
    grid->addWidget(plainLabel("This recipe"), 1, 1);
    grid->addWidget(reference_, 2, 0);
    grid->addWidget(quantized_, 2, 1);
    grid->addLayout(bottom, 3, 0, 1, 2);
}

void GeneratePanel::start() {
    if (start_->isEnabled())
        emit generationWanted({prompt_->text().toStdString(), tokens_->value(), chat_->isChecked()});
}

void GeneratePanel::refresh(Change change) {
    if (!change.snapshot) return;
    const Generation* generation = snapshot().generation.get();
    if (change.model) {
        const bool canChat = snapshot().open->generatesText && hasChatTemplate(snapshot());
        chat_->setVisible(canChat);
        chat_->setChecked(canChat);
    }
    summary_->setForegroundRole(generation != nullptr && !snapshot().isGenerationStale ? QPalette::WindowText
                                                                                       : QPalette::PlaceholderText);
    summary_->setText(generation != nullptr
                          ? (snapshot().isGenerationStale ? "Of an earlier recipe. " : "") + qt(generation->sentence())
                          : "Type a prompt to see where this recipe's text leaves FP32's.");
    QString swatches = "KL: ";
    for (const double divergence : {0.01, 0.1, 1.0}) {
        const QColor tint = tintOf(divergence);
        const auto over = [&](float top, float under) { return top * tint.alphaF() + under * (1 - tint.alphaF()); };
        const QColor& base = theme().base;
        swatches += swatch(QColor::fromRgbF(over(tint.redF(), base.redF()), over(tint.greenF(), base.greenF()),
                                            over(tint.blueF(), base.blueF())),
                           "■", klText(divergence));
    }
    legend_->setText(generation != nullptr ? swatches + " <b><u>first divergence</u></b>" : "");
    reference_->clear();
    quantized_->clear();
    if (generation == nullptr) return;
    const size_t measured = generation->divergences.size();
    fill(*reference_, *generation, generation->reference, measured);
    fill(*quantized_, *generation, generation->quantized,
         std::min(measured, generation->firstDivergence().value_or(measured) + 1));
}

}  // namespace ql

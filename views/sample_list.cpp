#include "views/sample_list.h"

#include <QFileInfo>
#include <QPainter>
#include <ranges>

#include "core/text/unicode.h"
#include "views/picture_file.h"
#include "views/strings.h"
#include "views/theme.h"

namespace ql {
namespace {

QString safe(const std::string& words) { return qt(words).toHtmlEscaped(); }

QString tokensHtml(const std::vector<std::string>& tokens, const QColor& tint) {
    constexpr size_t kShown = 60;
    QStringList parts;
    for (const std::string& token : std::span(tokens).first(std::min(tokens.size(), kShown)))
        parts << "<span style=\"background-color:" + tint.name() + "\">" +
                     safe(token).replace(' ', "·").replace('\n', "↵") + "</span>";
    return parts.join(' ') + (tokens.size() > kShown ? QString(" … %1 in all").arg(tokens.size()) : "");
}

/// A box that both runs have is blue, and one that only this run has is orange and dashed.
void drawBoxes(QImage& picture, const std::vector<ShownBox>& boxes, QFont font) {
    const QSizeF size = picture.deviceIndependentSize();
    QPainter painter(&picture);
    font.setPixelSize(10);
    painter.setFont(font);
    for (const ShownBox& box : boxes | std::views::reverse) {  // the likeliest goes on top
        const QRectF place = QRectF(QPointF(box.left * size.width(), box.top * size.height()),
                                    QPointF(box.right * size.width(), box.bottom * size.height()))
                                 .intersected(QRectF({}, size).adjusted(1, 1, -1, -1));
        painter.setPen(box.isInBothRuns ? QPen(QColor(0x4f8fdb), 2) : QPen(QColor(0xff8c1a), 2, Qt::DashLine));
        painter.drawRect(place);
        const QString caption = " " + qt(box.caption) + " ";
        const QRectF label(place.topLeft(), painter.fontMetrics().size(Qt::TextSingleLine, caption));
        painter.fillRect(label, QColor(0, 0, 0, 170));
        painter.setPen(Qt::white);
        painter.drawText(label, caption);
    }
}

}  // namespace

SampleList::SampleList(const QString& name, Shows shows) : shows_(shows) {
    setObjectName(name);
    setFrameShape(QFrame::NoFrame);
}

QString SampleList::htmlOf(const SampleView& exhibit, int side) {
    const QColor base = theme().base;
    if (shows_ == Shows::Input && !exhibit.tokens.empty())
        return tokensHtml(exhibit.tokens, base.lightness() > 128 ? base.darker(110) : base.lighter(170));
    if (!exhibit.marks.empty()) {
        const QColor tint = translucent(theme().quantized, 110);
        return qt(markedText(exhibit,
                             formatted("<b style=\"background-color:{}\">", tint.name(QColor::HexArgb).toStdString()),
                             "</b>", [](std::string_view words) { return qt(words).toHtmlEscaped().toStdString(); }));
    }
    if (!exhibit.picture.valid()) return safe(shortened(exhibit.words, 220));
    const QImage image = imageFrom(exhibit.picture);
    const QString address = QString("picture:%1").arg(++pictures_);
    const qreal density = devicePixelRatioF();
    QImage shown =
        image
            .scaled(QSize(2 * side, side) * density, Qt::KeepAspectRatio,
                    image.height() > side || exhibit.liesOnSample ? Qt::SmoothTransformation : Qt::FastTransformation)
            .convertToFormat(QImage::Format_RGB32);
    shown.setDevicePixelRatio(density);
    drawBoxes(shown, exhibit.boxes, font());
    document()->addResource(QTextDocument::ImageResource, QUrl(address), shown);
    return "<img src=\"" + address + "\"> " + (exhibit.liesOnSample ? "" : safe(exhibit.words));
}

void SampleList::present(const std::vector<AnsweredSample>& samples, bool hasRecipe) {
    const bool isInput = shows_ == Shows::Input;
    const int side = isInput ? 100 : 64;
    const auto faint = [&](const QString& words) {
        return "<span style=\"color:" + theme().faint.name() + "\">" + words + "</span>";
    };
    document()->clear();  // and with it the earlier pictures
    QString html = "<table cellpadding=3 width=100%>";
    for (const auto& [name, sample, label, answers] : samples) {
        QStringList lines{
            faint(QFileInfo(qt(name)).fileName().toHtmlEscaped() + (isInput ? "" : " · " + safe(answers.figure)))};
        if (answers.reference.liesOnSample && sample.picture.valid()) {
            constexpr int kOverlaySide = 150;
            const bool hasOther = !isInput || hasRecipe;
            html +=
                "<tr><td colspan=2>" + lines[0] + "<table cellpadding=2><tr><td>" +
                htmlOf(answers.reference, kOverlaySide) + "<br>" + faint("FP32") + "</td>" +
                (hasOther ? "<td>" + htmlOf(answers.other, kOverlaySide) + "<br>" + faint("Recipe") + "</td>" : "") +
                "</tr></table></td></tr>";
            continue;
        }
        if (!label.empty()) lines << faint("Label: ") + safe(label);
        const bool arePictures = answers.reference.picture.valid();
        if (arePictures || !answers.reference.words.empty()) lines << faint("FP32: ") + htmlOf(answers.reference, side);
        if (!isInput)
            (arePictures ? lines.back() : lines.emplace_back()) += faint(" Recipe: ") + htmlOf(answers.other, side);
        const QString width = sample.picture.valid() || sample.words.empty() ? "" : " width=55%";
        html += "<tr><td" + width + ">" + htmlOf(sample, side) + "</td><td" + (width.isEmpty() ? " width=100%" : "") +
                ">" + lines.join("<br>") + "</td></tr>";
    }
    setHtml(html + "</table>");
}

}  // namespace ql

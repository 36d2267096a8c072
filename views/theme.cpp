#include "views/theme.h"

#include <QApplication>
#include <QPalette>
#include <QStyle>

#include "core/model/operators.h"

namespace ql {
namespace {

Theme makeTheme(bool dark) {
    if (dark)
        return {true,     0x24272C, 0x1B1D21, 0x17191C, 0x434850, 0xE4E7EB, 0x969EA9,
                0x4C9AFF, 0x5B9BE6, 0xFFA23E, 0x43C59E, 0xFF6B6B, 0xE6B450};
    return {false,    0xF2F3F5, 0xFFFFFF, 0xFAFBFC, 0xC9CED6, 0x1D2229, 0x656E7A,
            0x1F6FEB, 0x4F8FDB, 0xD96A00, 0x0B8466, 0xC62828, 0x9A6700};
}

Theme& currentTheme() {
    static Theme current = makeTheme(false);
    return current;
}

QColor mixed(const QColor& a, const QColor& b, float share) {
    return QColor::fromRgbF(std::lerp(a.redF(), b.redF(), share), std::lerp(a.greenF(), b.greenF(), share),
                            std::lerp(a.blueF(), b.blueF(), share));
}

}  // namespace

const Theme& theme() { return currentTheme(); }

void applyTheme(bool dark) {
    const Theme& chosen = currentTheme() = makeTheme(dark);
    if (QApplication::style()->name() != "fusion") QApplication::setStyle("fusion");
    QPalette palette(mixed(chosen.window, Qt::white, dark ? 0.07F : 0.4F), chosen.window);
    palette.setColor(QPalette::Base, chosen.base);
    palette.setColor(QPalette::AlternateBase, mixed(chosen.base, chosen.window, 0.6F));
    palette.setColor(QPalette::Highlight, mixed(chosen.accent, Qt::black, dark ? 0.3F : 0));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, chosen.accent);
    palette.setColor(QPalette::PlaceholderText, chosen.faint);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
        palette.setColor(role, chosen.text);
        palette.setColor(QPalette::Disabled, role, mixed(chosen.faint, chosen.window, 0.3F));
    }
    QApplication::setPalette(palette);
}

QColor familyColour(const Node& node) {
    const auto has = [&](std::string_view part) { return node.op.find(part) != std::string::npos; };
    if (has("Quantize") || node.is("Cast")) return 0x7A5C99;
    if (has("Conv") || has("MatMul") || node.isAny({"Gemm", "Einsum", "LSTM", "GRU", "RNN", "Attention"}))
        return 0x335C99;
    if (has("Relu") || has("Sigmoid") || has("Swish") || has("Softmax") ||
        node.isAny({"Clip", "Tanh", "Gelu", "Erf", "Elu", "Selu", "Mish"}))
        return 0x94473A;
    if (has("Pool") || has("Reduce") || node.isAny({"Resize", "Upsample"})) return 0x3A7350;
    if (has("Norm")) return 0x2F7278;
    if (picksElements(node) || node.isAny({"Concat", "Shape", "Pad"})) return 0x7A6648;
    return node.subgraphs().empty() ? 0x4D5560 : 0x8A4A7A;
}

QColor precisionColour(Precision precision) {
    constexpr std::array<QRgb, kPrecisionNames.size()> kColours{0x69717D, 0x0072B2, 0x00805E, 0xC25400, 0xA84D85};
    return kColours[static_cast<size_t>(precision)];
}

QColor errorColour(double sqnr) {
    constexpr std::array<QRgb, 5> kPlasma{0x0D0887, 0x7E03A8, 0xCC4778, 0xF89540, 0xF0F921};
    const double position =
        std::clamp((kErrorScale.high - sqnr) / (kErrorScale.high - kErrorScale.low), 0.0, 1.0) * (kPlasma.size() - 1);
    const size_t index = std::min(static_cast<size_t>(position), kPlasma.size() - 2);
    return mixed(kPlasma[index], kPlasma[index + 1], static_cast<float>(position - static_cast<double>(index)));
}

QColor textColourOn(const QColor& background) { return qGray(background.rgb()) > 140 ? Qt::black : Qt::white; }

}  // namespace ql

#include "views/theme.h"

#include <QApplication>
#include <QPainter>
#include <QPalette>
#include <QProxyStyle>
#include <QStyleOption>

#include "core/model/operators.h"
#include "views/icons.h"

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

/// Fusion outlines its controls in a darker shade of the window, which a dark window does not have. No widget
/// has a style sheet, since one that has keeps its colours when the theme changes.
class Style : public QProxyStyle {
public:
    Style() : QProxyStyle("fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (element == PE_IndicatorCheckBox) outline(*option, *painter, theme().faint, 0);
        if (element == PE_IndicatorRadioButton) outline(*option, *painter, theme().faint, option->rect.width() / 2.0);
        if (element == PE_FrameLineEdit || element == PE_PanelButtonCommand) outlineField(*option, *painter);
    }

    void drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                            const QWidget* widget) const override {
        if (const auto* button = qstyleoption_cast<const QStyleOptionToolButton*>(option);
            button != nullptr && button->text.endsWith("▾")) {
            QStyleOptionToolButton plain = *button;  // its text has the menu's arrow
            plain.features.setFlag(QStyleOptionToolButton::HasMenu, false);
            return QProxyStyle::drawComplexControl(control, &plain, painter, widget);
        }
        QProxyStyle::drawComplexControl(control, option, painter, widget);
        if (control == CC_SpinBox || control == CC_ComboBox) outlineField(*option, *painter);
    }

    QIcon standardIcon(StandardPixmap which, const QStyleOption* option, const QWidget* widget) const override {
        switch (which) {
            case SP_TitleBarCloseButton:
            case SP_DockWidgetCloseButton: return icon(Icon::Close);
            case SP_TitleBarNormalButton: return icon(Icon::Float);
            case SP_ArrowBack: return icon(Icon::Back);
            case SP_ArrowForward: return icon(Icon::Forward);
            default: return QProxyStyle::standardIcon(which, option, widget);
        }
    }

private:
    static void outlineField(const QStyleOption& option, QPainter& painter) {
        const bool isEnabled = option.state.testFlag(State_Enabled);
        outline(option, painter,
                option.state.testFlag(State_HasFocus) ? theme().accent
                                                      : mixed(theme().border, theme().faint, isEnabled ? 0.3F : 0),
                2);
    }

    static void outline(const QStyleOption& option, QPainter& painter, const QColor& colour, double radius) {
        if (!theme().isDark) return;
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(colour);
        painter.setBrush(Qt::NoBrush);
        painter.drawRoundedRect(QRectF(option.rect).adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
        painter.restore();
    }
};

}  // namespace

const Theme& theme() { return currentTheme(); }

void applyTheme(bool dark) {
    const Theme& chosen = currentTheme() = makeTheme(dark);
    if (dynamic_cast<Style*>(QApplication::style()) == nullptr) QApplication::setStyle(new Style);
    QPalette palette(mixed(chosen.window, Qt::white, dark ? 0.12F : 0.4F), chosen.window);
    palette.setColor(QPalette::Base, chosen.base);
    palette.setColor(QPalette::AlternateBase, mixed(chosen.base, chosen.window, 0.6F));
    palette.setColor(QPalette::Highlight, mixed(chosen.accent, Qt::black, dark ? 0.3F : 0));
    palette.setColor(QPalette::HighlightedText, Qt::white);
    palette.setColor(QPalette::Link, chosen.accent);
    palette.setColor(QPalette::PlaceholderText, chosen.faint);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText}) {
        palette.setColor(role, chosen.text);
        palette.setColor(QPalette::Disabled, role, mixed(chosen.faint, chosen.window, dark ? 0.1F : 0.3F));
    }
    palette.setColor(QPalette::ToolTipBase, chosen.base);
    palette.setColor(QPalette::ToolTipText, chosen.text);
    palette.setColor(QPalette::Accent, chosen.accent);
    QApplication::setPalette(palette);
}

Family familyOf(const Node& node) {
    const auto has = [&](std::string_view part) { return node.op.find(part) != std::string::npos; };
    if (has("Quantize") || node.is("Cast")) return Family::Conversion;
    if (has("Conv") || has("MatMul") || node.isAny({"Gemm", "Einsum", "LSTM", "GRU", "RNN", "Attention"}))
        return Family::Product;
    if (has("Relu") || has("Sigmoid") || has("Swish") || has("Softmax") ||
        node.isAny({"Clip", "Tanh", "Gelu", "Erf", "Elu", "Selu", "Mish"}))
        return Family::Activation;
    if (has("Pool") || has("Reduce") || node.isAny({"Resize", "Upsample"})) return Family::Pooling;
    if (has("Norm")) return Family::Norm;
    if (picksElements(node) || node.isAny({"Concat", "Shape", "Pad"})) return Family::Movement;
    return node.subgraphs().empty() ? Family::Other : Family::Control;
}

QString familyName(Family family) {
    return std::array{"Conv or MatMul", "activation", "pooling", "norm", "reshaping",
                      "conversion",     "control",    "other",   "block"}[static_cast<size_t>(family)];
}

QColor familyColour(Family family) {
    constexpr auto kColours =
        std::to_array<QRgb>({0x335C99, 0x94473A, 0x3A7350, 0x2F7278, 0x7A6648, 0x7A5C99, 0x8A4A7A, 0x4D5560, 0x46508F});
    return kColours[static_cast<size_t>(family)];
}

QColor precisionColour(Precision precision) {
    return mixed(presetOf(precision).colour, Qt::white, theme().isDark ? 0.3F : 0);
}

QRgb heatColour(double share) {
    static const std::array<QRgb, 256> kScale = [] {
        constexpr std::array<QRgb, 5> kPlasma{0x0D0887, 0x7E03A8, 0xCC4778, 0xF89540, 0xF0F921};
        std::array<QRgb, 256> scale{};
        for (size_t i = 0; i < scale.size(); ++i)
            scale[i] = mixed(kPlasma[i / 64], kPlasma[i / 64 + 1], static_cast<float>(i % 64) / 63).rgb();
        return scale;
    }();
    return kScale[share > 0 ? static_cast<size_t>(std::min(share, 1.0) * 255) : 0];
}

QColor errorColour(double sqnr) { return heatColour((kErrorScale.high - sqnr) / (kErrorScale.high - kErrorScale.low)); }

QColor translucent(QColor colour, int alpha) {
    colour.setAlpha(alpha);
    return colour;
}

QColor textColourOn(const QColor& background) { return qGray(background.rgb()) > 140 ? Qt::black : Qt::white; }

}  // namespace ql

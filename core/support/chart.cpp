#include "core/support/chart.h"

#include <algorithm>

#include "core/support/html.h"
#include "kernels/text.h"

namespace ql::html {
namespace {

constexpr double kLeftMargin = 50;

double fractionOf(Chart::Span span, double value) {
    return std::clamp((value - span.low) / (span.high - span.low), 0.0, 1.0);
}

}  // namespace

double Chart::xOf(double x) const { return kLeftMargin + fractionOf(x_, x) * (width_ - kLeftMargin); }
double Chart::yOf(double y) const { return height_ - 18 - fractionOf(y_, y) * (height_ - 26); }

void Chart::addLevel(double y, const std::string& label) {
    body_ += formatted(
        R"(<line x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text x="{3}" y="{4:.1f}" text-anchor="end">{5}</text>)",
        kLeftMargin, width_, yOf(y), kLeftMargin - 4, yOf(y) + 4, escaped(label));
}

void Chart::addEnds(const std::string& left, const std::string& right) {
    body_ += formatted(R"(<text x="{0}" y="{1}">{2}</text><text x="{3}" y="{1}" text-anchor="end">{4}</text>)",
                       kLeftMargin, height_ - 3, escaped(left), width_, escaped(right));
}

void Chart::addLine(std::string_view kind, const std::vector<std::pair<double, double>>& points) {
    body_ += formatted(R"(<polyline class="{}" points=")", kind);
    for (const auto& [x, y] : points) body_ += formatted("{:.1f},{:.1f} ", xOf(x), yOf(y));
    body_ += "\"/>";
}

void Chart::addDot(std::string_view kind, double x, double y, const std::string& title) {
    body_ += formatted(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="2"><title>{}</title></circle>)", kind, xOf(x),
                       yOf(y), escaped(title));
}

void Chart::addBar(std::string_view kind, Span x, Span y, const std::string& title) {
    body_ += formatted(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">{}</rect>)", kind,
                       xOf(x.low), yOf(y.high), xOf(x.high) - xOf(x.low), yOf(y.low) - yOf(y.high),
                       title.empty() ? "" : formatted("<title>{}</title>", escaped(title)));
}

void Chart::addLabel(double x, double y, const std::string& words) {
    body_ += formatted(R"(<text x="{:.1f}" y="{:.1f}">{}</text>)", xOf(x) + 5, yOf(y) + 10, escaped(words));
}

std::string Chart::svg() const {
    return formatted("<svg viewBox=\"0 0 {} {}\" role=\"img\">{}</svg>\n", width_ + 4, height_, body_);
}

}  // namespace ql::html

#pragma once

#include <string>
#include <vector>

namespace ql::html {

/// Builds an SVG chart with two linear axes. Coordinates are in the units of the axes, and are clamped to their spans.
/// Each `kind` parameter names a CSS class in the style sheet of page().
class Chart {
public:
    struct Span {
        double low, high;
    };

    Chart(double width, double height, Span x, Span y) : width_(width), height_(height), x_(x), y_(y) {}

    /// Adds a horizontal grid line at `y`, labelled on its left.
    void addLevel(double y, const std::string& label);
    /// Labels the two ends of the x axis.
    void addEnds(const std::string& left, const std::string& right);
    void addLine(std::string_view kind, const std::vector<std::pair<double, double>>& points);
    void addDot(std::string_view kind, double x, double y, const std::string& title);
    /// Adds a translucent rectangle. One without a title lets the pointer through to what lies under it.
    void addBar(std::string_view kind, Span x, Span y, const std::string& title);
    /// Writes text beside the point (x, y).
    void addLabel(double x, double y, const std::string& words);
    std::string svg() const;

private:
    double xOf(double x) const;
    double yOf(double y) const;

    double width_, height_;
    Span x_, y_;
    std::string body_;
};

}  // namespace ql::html

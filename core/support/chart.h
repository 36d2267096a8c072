#pragma once

#include <string>
#include <vector>

namespace ql::html {

/// An SVG with two linear axes. A `kind` is a class of page()'s style sheet.
class Chart {
public:
    struct Span {
        double low, high;
    };

    Chart(double width, double height, Span x, Span y) : width_(width), height_(height), x_(x), y_(y) {}

    void addLevel(double y, const std::string& label);
    void addEnds(const std::string& left, const std::string& right);
    void addLine(std::string_view kind, const std::vector<std::pair<double, double>>& points);
    void addDot(std::string_view kind, double x, double y, const std::string& title);
    /// Beside the point.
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

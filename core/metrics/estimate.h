// Figures of a reference and of another run on the same samples, with a paired 95% interval of their difference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace ql {

struct Interval {
    double low, high;
};

struct Estimate {
    std::string name;  // as in JSON: top1, kl, …
    double reference = 0, value = 0;
    std::optional<Interval> interval;  // of the value minus the reference; nothing where the samples cannot tell

    std::string title() const;
    std::string referenceText() const { return figureText(reference); }
    std::string valueText() const { return figureText(value); }
    /// `-0.23 (-0.91 to +0.45)`
    std::string differenceText() const;

private:
    std::string figureText(double figure) const;
};

/// A mean over parts, such as tokens, that come in samples. Only the samples are taken as independent.
class PairedMean {
public:
    /// The sums over one sample's parts.
    void add(double reference, double value, double parts = 1);

    bool isEmpty() const { return parts_ == 0; }
    /// By Student's t. The interval keeps the value within `bounds`.
    Estimate estimate(std::string name, Interval bounds) const;
    /// Of parts that each count 1 in the reference, and 1 or 0 here; in percent. Wilson's interval, for as many
    /// independent parts as would vary as much.
    Estimate share(std::string name) const;

private:
    /// Of the mean difference.
    double variance() const;

    double samples_ = 0, parts_ = 0, reference_ = 0, value_ = 0;
    double differences_ = 0, squares_ = 0, products_ = 0, squaredParts_ = 0;
};

/// Samples that each run gets right or wrong.
class PairedShare {
public:
    void add(bool isRightInReference, bool isRight);

    int64_t samples() const { return samples_; }
    /// In percent, with Bonett and Price's interval.
    Estimate estimate(std::string name) const;

private:
    int64_t samples_ = 0, rightInReference_ = 0, lost_ = 0, gained_ = 0;
};

}  // namespace ql

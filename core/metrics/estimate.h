// Figures of a reference and of another run on the same samples, with a paired 95% interval of their difference.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ql {

struct Interval {
    double low, high;
};

struct Estimate {
    std::string name;  // as in JSON: top1, kl, …
    double reference = 0, value = 0;
    std::optional<Interval> interval;  // of the value minus the reference; nothing if the samples are too few

    std::string title() const;
    std::string referenceText() const { return figureText(reference); }
    std::string valueText() const { return figureText(value); }
    /// `-0.23 (-0.91 to +0.45)`
    std::string differenceText() const;

private:
    std::string figureText(double figure) const;
};

/// Fewer independent samples than this say nothing about how large an unbounded error can get.
constexpr size_t kLeastForInterval = 8;

/// A mean over parts, such as tokens, that come in groups. Only the groups are taken as independent.
///
/// Quantization errors are skewed, and a small sample often lacks the few large ones that carry the mean. So each end
/// of an interval is a score bound that allows for outliers which the sample missed: it is the farthest mean that is
/// still within 1.96 standard errors once enough outliers are mixed in to give that mean. For samples that are each
/// 0 or 1, this is Wilson's interval.
class PairedMean {
public:
    /// Adds sums over some parts of a group. All the calls for one group must follow each other.
    void add(size_t group, double reference, double value, double parts = 1);

    size_t groups() const { return groups_.size(); }
    /// How many times its mean a missed error is allowed to lie above that mean. Fewer groups can miss larger ones.
    double outlierFactor() const;

    /// For a value that only `bounds` limit, such as a share. A missed outlier may lie at either bound.
    Estimate bounded(std::string name, Interval bounds) const;
    /// For parts that each count 1 in the reference, and 1 or 0 in the other run. The estimate is in percent.
    Estimate share(std::string name) const;
    /// For a value without a near bound. A missed outlier may lie as far below and above the mean as `outliers` says,
    /// or three times as far as the farthest group, but never beyond `bounds`.
    Estimate unbounded(std::string name, Interval bounds, Interval outliers) const;
    /// Like unbounded(), for a difference that is an error: a missed one may be zero, or outlierFactor() times larger.
    Estimate error(std::string name, Interval bounds) const;

private:
    struct Group {
        size_t number;
        double difference, parts;
    };

    double effectiveCount() const;
    Estimate withOutliers(std::string name, Interval bounds, Interval outliers) const;

    std::vector<Group> groups_;
    double parts_ = 0, reference_ = 0, value_ = 0;
};

/// Samples that each run gets right or wrong.
class PairedShare {
public:
    void add(size_t group, bool isRightInReference, bool isRight);

    int64_t samples() const { return samples_; }
    /// In percent. The interval is Bonett and Price's if each sample is a group of its own, and else PairedMean's.
    Estimate estimate(std::string name) const;

private:
    int64_t samples_ = 0, rightInReference_ = 0, lost_ = 0, gained_ = 0;
    PairedMean byGroup_;
};

}  // namespace ql

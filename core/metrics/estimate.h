// A metric's value in a reference run and in another run on the same samples, with a paired 95% confidence interval of
// the difference.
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
    std::string name;  // the metric's key in JSON output: top1, kl, …
    double reference = 0, value = 0;
    std::optional<Interval> interval;  // of `value` - `reference`; absent if there are too few samples

    std::string title() const;
    std::string referenceText() const { return figureText(reference); }
    std::string valueText() const { return figureText(value); }
    /// Formats the difference and its interval, as in `-0.23 (-0.91 to +0.45)`.
    std::string differenceText() const;

private:
    std::string figureText(double figure) const;
};

/// The smallest number of independent samples for which an unbounded error gets a confidence interval. Fewer say
/// nothing about how large the error can get.
constexpr size_t kLeastForInterval = 8;

/// Returns PairedMean's interval for the mean `difference` of `count` samples with this variance, where an unseen
/// outlier may lie at the distance `outlier` on either side.
Interval intervalAround(double difference, double variance, double count, double outlier);

/// Estimates the mean of a quantity in two runs, with a confidence interval of the difference. The mean is taken over
/// parts, such as tokens, that come in groups, such as sentences. Only the groups are assumed to be independent.
///
/// Quantization errors are skewed, and a small sample often lacks the few large ones that carry the mean. So each end
/// of an interval is a score bound that allows for outliers which the sample missed: it is the farthest mean that is
/// still within 1.96 standard errors once enough outliers are mixed in to give that mean. For samples that are each
/// 0 or 1, this is Wilson's interval.
class PairedMean {
public:
    /// Adds `parts` parts to a group. `reference` and `value` are the sums over those parts in the two runs. All calls
    /// for one group must be consecutive.
    void add(size_t group, double reference, double value, double parts = 1);

    size_t groups() const { return groups_.size(); }
    /// Returns how far above the mean error an unseen outlier is assumed to lie, as a multiple of that mean. The factor
    /// is larger for fewer groups, since a small sample can miss larger outliers.
    double outlierFactor() const;

    /// Estimates a value that lies within `bounds`, such as a proportion. An unseen outlier may lie at either bound.
    Estimate bounded(std::string name, Interval bounds) const;
    /// Estimates a proportion in percent, where each part counts 1 in the reference, and 1 or 0 in the other run.
    Estimate share(std::string name) const;
    /// Estimates a value that has no nearby bound. An unseen outlier may lie as far below and above the mean as
    /// `outliers` says, or three times as far as the farthest group if that is more, but never beyond `bounds`. The
    /// estimate has no interval with fewer than kLeastForInterval groups.
    Estimate unbounded(std::string name, Interval bounds, Interval outliers) const;
    /// Like unbounded(), for a difference that is an error. An unseen error may be as small as zero, or lie
    /// outlierFactor() times the mean error beyond the mean.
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

/// Estimates the accuracy of two runs, from whether each run gets each sample right.
class PairedShare {
public:
    void add(size_t group, bool isRightInReference, bool isRight);

    int64_t samples() const { return samples_; }
    /// Returns both accuracies in percent. The interval is Bonett and Price's for paired proportions if each sample is
    /// a group of its own, and PairedMean's otherwise.
    Estimate estimate(std::string name) const;

private:
    int64_t samples_ = 0, rightInReference_ = 0, lost_ = 0, gained_ = 0;
    PairedMean byGroup_;
};

}  // namespace ql

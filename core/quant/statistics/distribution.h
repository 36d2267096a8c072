#pragma once

#include "kernels/statistics.h"

namespace ql {

/// A histogram with prefix sums, for queries about intervals of values. Values are assumed to be uniform within each
/// bin, and the outer bins are cut at the least and greatest value.
class Distribution {
public:
    struct Sums {
        double count = 0, first = 0, second = 0;  // the sums of 1, x and x²

        Sums operator-(const Sums& other) const {
            return {count - other.count, first - other.first, second - other.second};
        }
        /// Returns the sum of (x - centre)².
        double squaresAround(double centre) const {
            return std::max(0.0, second - 2 * centre * first + centre * centre * count);
        }
    };

    explicit Distribution(const Statistics& statistics);

    /// Returns the sums over the non-zero values between `low` and `high`.
    Sums between(double low, double high) const { return fromZero(high) - fromZero(low); }

    /// Returns the value below which the fraction `share` of all finite values lies, zeros included.
    double quantile(double share) const;

private:
    /// One bin, mirrored to the positive side.
    struct Piece {
        double near, far;  // the magnitudes of the edge nearer to zero and of the other edge
        double count;
        Sums before;  // the sums over the magnitudes in all pieces nearer to zero
    };

    /// Returns the sums from zero to `point`, oriented like an integral, so that between() is a difference.
    /// Accumulating outwards from zero keeps one huge value from swamping the sums of all others.
    Sums fromZero(double point) const;

    std::vector<Piece> negative_, positive_;
    double zeros_;
};

}  // namespace ql

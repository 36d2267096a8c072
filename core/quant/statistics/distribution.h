#pragma once

#include "kernels/statistics.h"

namespace ql {

/// A histogram with running sums, for questions about intervals. Values are taken as even within each bin, and no bin
/// reaches past the least or greatest value.
class Distribution {
public:
    struct Sums {
        double count = 0, first = 0, second = 0;  // of 1, x and x²

        Sums operator-(const Sums& other) const {
            return {count - other.count, first - other.first, second - other.second};
        }
        double squaresAround(double centre) const {
            return std::max(0.0, second - 2 * centre * first + centre * centre * count);
        }
    };

    explicit Distribution(const Statistics& statistics);

    /// Over the non-zero values between two points.
    Sums between(double low, double high) const { return fromZero(high) - fromZero(low); }

    /// The value below which this share of all finite values lies, zeros included.
    double quantile(double share) const;

private:
    struct Piece {
        double near, far;  // magnitudes
        double count;
        Sums before;  // of the pieces nearer to zero, by magnitude
    };

    /// Running outwards from zero on each side keeps one huge value from swamping the sums of all others.
    Sums fromZero(double point) const;

    std::vector<Piece> negative_, positive_;
    double zeros_;
};

}  // namespace ql

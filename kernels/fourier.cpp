#include "kernels/fourier.h"

#include <complex>
#include <unsupported/Eigen/FFT>

#include "kernels/parallel.h"

namespace ql {

Tensor fourierRows(const Tensor& x, bool inverse) {
    using Complex = std::complex<double>;
    const int64_t length = x.dim(-2);
    if (length <= 1) return x;
    Tensor result(DType::Float64, x.shape());
    parallelFor(x.size() / (2 * length), grainFor(16 * length), [&](int64_t first, int64_t last) {
        Eigen::FFT<double> fft;
        for (int64_t start = first * length; start < last * length; start += length) {
            if (inverse) {
                fft.inv(result.data<Complex>() + start, x.data<Complex>() + start, length);
            } else {
                fft.fwd(result.data<Complex>() + start, x.data<Complex>() + start, length);
            }
        }
    });
    return result;
}

}  // namespace ql

// OpenVINO's CPU plugin, loaded through its C interface when first needed. A library is named by the path of
// libopenvino_c or of its folder. Without a path, it is the one that QUANTLENS_OPENVINO names, or else the newest in
// the first of the loader's folders that has one.
#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql::openvino {

/// An error, which says how to get OpenVINO, if the library does not load.
std::string version(const std::string& library = {});

/// One entry of OpenVINO's profile. The nodes that were fused into a kernel follow it.
struct Counter {
    std::string name, op;
    std::string implementation;  // ends in its first input's type, as brgconv_avx512_I8; `undef` for a fused node
    int64_t microseconds = 0;    // the mean of all runs so far, rounded down
};

struct Output {
    std::string name;
    DType type = DType::Undefined;
};

class Library;

/// A model compiled for latency, in the accuracy mode, on as many threads as the engine has.
class Session {
public:
    Session(const Path& model, const std::string& library, bool profiles = false);

    std::vector<Tensor> run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                            const std::vector<Output>& outputs) const;
    std::vector<Counter> counters() const;

private:
    std::shared_ptr<void> tensorNamed(const std::string& name) const;
    Shape shapeOf(void* tensor) const;
    /// Refuses a tensor whose size is not that of `like`.
    void* bytesOf(void* tensor, const Tensor& like) const;

    const Library* library_;
    std::shared_ptr<void> compiled_, request_;
};

}  // namespace ql::openvino

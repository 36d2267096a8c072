// A wrapper of OpenVINO's CPU plugin, which is loaded through its C interface when first needed. A `library` argument
// is the path of libopenvino_c or of its folder. If the argument is empty, the path comes from QUANTLENS_OPENVINO.
// Failing that, the newest library in the first of the dynamic loader's folders that has one is used.
#pragma once

#include "core/support/files.h"
#include "kernels/tensor.h"

namespace ql::openvino {

/// Returns OpenVINO's version. If the library does not load, throws an error that says how to get it.
std::string version(const std::string& library = {});

/// One entry of OpenVINO's profile. A kernel's entry is followed by the entries of the nodes that were fused into it.
struct Counter {
    std::string name, op;
    /// The kernel's name, which ends in the type of its first input, as in brgconv_avx512_I8. It is `undef` for a node
    /// that was fused into another.
    std::string implementation;
    int64_t microseconds = 0;  // the mean of all runs so far, rounded down
};

struct Output {
    std::string name;
    DType type = DType::Undefined;
};

class Library;

/// A model compiled with the LATENCY and ACCURACY hints, which runs on as many threads as the engine uses.
class Session {
public:
    Session(const Path& model, const std::string& library, bool profiles = false);

    std::vector<Tensor> run(const std::vector<std::string>& inputNames, const std::vector<Tensor>& inputs,
                            const std::vector<Output>& outputs) const;
    std::vector<Counter> counters() const;

private:
    std::shared_ptr<void> tensorNamed(const std::string& name) const;
    Shape shapeOf(void* tensor) const;
    /// Returns the data of an OpenVINO tensor. Throws if its size in bytes differs from that of `like`.
    void* bytesOf(void* tensor, const Tensor& like) const;

    const Library* library_;
    std::shared_ptr<void> compiled_, request_;
};

}  // namespace ql::openvino

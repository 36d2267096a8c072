// Runs oneDNN on the threads of parallelFor().
#pragma once

#include <oneapi/dnnl/dnnl.hpp>

namespace ql::cpu::onednn {

using Arguments = std::unordered_map<int, dnnl::memory>;

/// The CPU. Primitives that this thread makes next divide their work for its threadCount().
const dnnl::engine& engine();

void execute(const dnnl::primitive& primitive, const Arguments& arguments);

}  // namespace ql::cpu::onednn

// Reads .npy and .npz files as arrays, as samples and as labels.
#include "core/samples/npz.h"
#include "tests/fuzz/harness.h"

namespace ql::fuzz {

void tryBytes(std::string_view bytes) {
    const Path path = fileOf(bytes, bytes.starts_with("PK") ? ".npz" : ".npy");
    for (const Array& array : openArrays(path))
        if (array.problem.empty()) attempt([&] { array.whole(); });
    attempt([&] { openSamples(seedModel(), {.source = "random:3", .labels = path.string()}).labelsOf(2); });
    const Samples samples = openSamples(seedModel(), {.source = path.string(), .batch = 1 + std::ssize(bytes) % 2});
    samples.read(samples.count - 1);
}

}  // namespace ql::fuzz

#include "tests/fuzz/harness.h"

#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include "core/analysis/findings.h"
#include "core/capture/capture.h"
#include "core/model/onnx_file.h"
#include "core/quant/statistics/work.h"
#include "tests/support/plans.h"

namespace ql::fuzz {

void attempt(const std::function<void()>& work) {
    try {
        work();
    } catch (const std::exception&) {
        return;
    }
}

Path fileOf(std::string_view bytes, std::string_view ending) {
    Path path = std::filesystem::temp_directory_path() / formatted("fuzz-{}{}", getpid(), ending);
    std::ofstream(path, std::ios::binary) << bytes;
    return path;
}

const ModelPtr& seedModel() {
    static const ModelPtr kModel = loadModel("model.onnx");
    return kModel;
}

Progress impatient() {
    return {[steps = std::make_shared<int>(0)] { return ++*steps > 500; }};
}

void quantizeAndRun(const ModelPtr& model, const Recipe& recipe, const Records* records, const Samples& samples) {
    const Engine engine = nativeEngine();
    const Plan plan = testing::quantizeModel(model, recipe, records, engine);
    findingsOf(plan, records);
    macShares(plan, macsOf(*model, records));
    skeletonOf(plan.model);
    Session(plan.model, engine).run(samples.read(0), {}, impatient());
}

}  // namespace ql::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls this
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    ql::fuzz::attempt([&] { ql::fuzz::tryBytes({reinterpret_cast<const char*>(data), size}); });
    return 0;
}

// AddressSanitizer's own would end the process where the real one throws.
void* operator new(size_t bytes) {
    constexpr size_t kLargest = size_t{64} << 20;
    void* memory = bytes <= kLargest ? std::malloc(bytes) : nullptr;
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}
void* operator new[](size_t bytes) { return operator new(bytes); }

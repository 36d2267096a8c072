#include "core/compare/devices.h"

namespace ql {

DeviceAgreement compareWithCpu(const ModelPtr& model, const Samples& samples, const Engine& engine,
                               const Progress& progress) {
    const Engine cpu{engine.allowFallback, engine.store};
    const auto plain = std::make_shared<const Plan>(unquantizedPlan(model));
    const Comparison comparison =
        compareRuns(*liveRun("the CPU", plain, samples, cpu), *liveRun("the device", plain, samples, engine), cpu,
                    {.haveEqualFeeds = true}, progress);
    DeviceAgreement agreement;
    for (const TensorComparison& row : comparison.tensors) {
        if (row.isWeight || row.accumulated.count == 0) continue;
        const double sqnr = row.accumulated.sqnr();
        if (agreement.tensors++ == 0 || sqnr < agreement.sqnr) agreement = {agreement.tensors, row.id, sqnr};
    }
    return agreement;
}

}  // namespace ql

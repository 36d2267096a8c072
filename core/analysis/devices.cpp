#include "core/analysis/devices.h"

#include "core/analysis/preview.h"
#include "core/capture/capture.h"

namespace ql {

DeviceAgreement compareWithCpu(const ModelPtr& model, const Samples& samples, const Engine& engine,
                               const Progress& progress) {
    std::vector<TensorId> tensors = activationsOf(*model);
    std::erase_if(tensors, [&](TensorId id) { return !isFloat(model->typeOf(id)); });
    const Preview compared = preview(lower(model, {}, nullptr, engine), samples, engine,
                                     {.watched = tensors, .isBaselineOnCpu = true}, progress);
    DeviceAgreement agreement;
    for (const TensorId id : tensors) {
        if (compared.accumulated[id].count == 0) continue;
        const double sqnr = compared.accumulated[id].sqnr();
        if (agreement.tensors++ == 0 || sqnr < agreement.sqnr) agreement = {agreement.tensors, id, sqnr};
    }
    return agreement;
}

}  // namespace ql

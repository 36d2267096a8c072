#include "core/quant/statistics/fisher.h"

#include "core/model/operators.h"

namespace ql {

std::optional<ActivationFisher> Fisher::ofRounding(const Model& model, TensorId id,
                                                   const std::vector<NodeId>& readers) const {
    if (const ActivationFisher* own = find(id)) return *own;
    std::optional<ActivationFisher> sum;
    for (const NodeId reader : std::set(readers.begin(), readers.end())) {
        if (!isConvOrMatMul(model[reader])) continue;
        const ActivationFisher* own = find(reader, id);
        if (own == nullptr) return std::nullopt;
        if (sum) {
            sum->merge(*own);
        } else {
            sum = *own;
        }
    }
    return sum;
}

}  // namespace ql

#include "core/task/class_scores.h"

#include "core/support/names.h"
#include "core/task/tabular.h"

namespace ql {

bool holdsClassScores(const Shape& shape) {
    return shape.size() >= 2 && shape[1] >= 2 && std::count(shape.begin() + 2, shape.end(), 1) + 2 == std::ssize(shape);
}

bool isEmbedding(const Model& model, TensorId output) {
    const std::string name = lowerCase(model[output].name);
    const auto says = [&](std::string_view word) { return name.find(word) != std::string::npos; };
    return says("embed") || says("feature") || says("hidden") || says("pool") || says("state") ||
           (model[output].producer.valid() && model[model[output].producer].is("LpNormalization"));
}

int64_t declaredClasses(const Model& model) {
    for (const TensorId id : model.outputs())
        if (const Shape sizes = model[id].type.sizes();
            isFloat(model.typeOf(id)) && holdsClassScores(sizes) && !isEmbedding(model, id))
            return sizes[1];
    return std::ssize(zipMapClassesOf(model));
}

}  // namespace ql

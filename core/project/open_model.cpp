#include "core/project/open_model.h"
#include <future>
#include "core/model/labels.h"
#include "core/model/prefixes.h"
#include "core/model/summary.h"
#include "core/task/roles.h"

namespace ql {

OpenModel::OpenModel(ModelPtr loaded, bool withWeights, std::optional<ModelPair> pair)
    : model(std::move(loaded)),
      parts(std::move(pair)),
      hasWeights(withWeights),
      groups(fusedGroupsOf(*model)),
      uses(*model),
      scopes(*model),
      titles(*model),
      repeats(*model, scopes, titles) {
    auto found = std::async(std::launch::async, [this] {  // it takes as long as all the rest
        return hasWeights ? findSupport(*model) : IdVector<NodeId, NodeSupport>(model->nodes.size());
    });
    labels = nodeLabels(*model);
    tensorLabels = ql::tensorLabels(*model);
    constant = constantTensors(*model);
    layers = liveNodes(*model);
    std::erase_if(layers, [&](NodeId id) { return !scopes.of[id].valid(); });
    declaredSizes = std::make_shared<const ModelSizes>(*model, nullptr, ModelSizes::Basis::File);
    operators = operatorCounts(*model);
    parameters = parameterCount(*model);
    weightBytes = ql::weightBytes(*model);
    fileBytes = model->fileBytes;
    for (const WeightPtr& weight : model->externalWeights) fileBytes += weight->storedBytes();
    const Roles roles(*reader());
    generatesText = hasWeights && roles.find(Role::Tokens) && (parts || roles.logits);
    wrapperPrefix = ql::wrapperPrefix(*model);
    support = found.get();
}

TensorId OpenModel::resultOf(NodeId id) const {
    const std::vector<TensorId>& outputs = (*model)[groups.of(id).back()].outputs;
    const auto found = std::ranges::find_if(outputs, &TensorId::valid);
    return found != outputs.end() ? *found : TensorId();
}

uint64_t OpenModel::weightBytesOf(NodeId id) const {
    uint64_t bytes = 0;
    for (const TensorId weight : weightsReadBy(*model, constant, id)) bytes += (*model)[weight].weight->storedBytes();
    return bytes;
}

std::string OpenModel::leafOf(NodeId id) const {
    const std::string& title = titles.nodes[id];
    if (title == labels[id] || title != titles.modules[id]) return {};
    return title.substr(title.rfind('.', title.find_last_not_of(".0123456789")) + 1);
}

Naming OpenModel::naming() const {
    const auto known = std::make_shared<std::map<std::string, std::string>>();
    for (const TensorId id : tensorLabels.ids())
        if (titles.tensors[id] != tensorLabels[id]) (*known)[tensorLabels[id]] = titles.tensors[id];
    for (const NodeId id : labels.ids())
        if (titles.nodes[id] != labels[id]) (*known)[labels[id]] = titles.nodes[id];
    return [known](const std::string& label) { return known->contains(label) ? known->at(label) : label; };
}

}  // namespace ql

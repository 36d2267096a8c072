#include "core/quant/solve/paired_run.h"

namespace ql {

PairedRun::PairedRun(const Model& model, const std::vector<Feed>& feeds, Engine engine)
    : model_(model),
      copy_(model),
      editor_(copy_),
      engine_(std::move(engine)),
      uses_(model),
      constant_(constantTensors(model)),
      hasRun_(model.nodes.size()),
      feeds_(feeds.size()) {
    engine_.store = std::make_shared<WeightStore>(0);  // no layer runs twice, so its packed weights can go at once
    const std::vector<TensorId> inputs = model.inputs();
    for (const Feed& feed : feeds)
        for (size_t i = 0; i < inputs.size(); ++i) live_[inputs[i]].push_back({feed[i], feed[i]});
}

std::vector<NodeId> PairedRun::takeNodesFor(std::vector<TensorId> tensors) {
    std::vector<NodeId> nodes;
    while (!tensors.empty()) {
        const TensorId id = tensors.back();
        tensors.pop_back();
        const NodeId producer = model_[id].producer;
        if (constant_[id] || !producer.valid() || hasRun_[producer]) continue;
        hasRun_[producer] = true;
        nodes.push_back(producer);
        std::ranges::copy(readsOf(model_, producer), std::back_inserter(tensors));
    }
    return nodes;
}

bool PairedRun::isNeeded(TensorId id, const std::vector<TensorId>& wanted) const {
    const auto isWaiting = [&](NodeId reader) {
        while (model_[reader].graph != kMainGraph) reader = model_[model_[reader].graph].owner;
        return !hasRun_[reader];
    };
    return std::ranges::count(wanted, id) > 0 || std::ranges::any_of(uses_.readers[id], isWaiting);
}

void PairedRun::advanceTo(const std::vector<TensorId>& wanted, const Progress& progress) {
    const std::vector<NodeId> nodes = takeNodesFor(wanted);
    std::set<TensorId> reads;
    std::vector<TensorId> outputs;
    for (const NodeId id : nodes) {
        std::ranges::copy_if(readsOf(model_, id), std::inserter(reads, reads.end()),
                             [&](TensorId input) { return live_.contains(input); });
        std::ranges::copy_if(model_[id].outputs, std::back_inserter(outputs),
                             [&](TensorId output) { return output.valid() && isNeeded(output, wanted); });
    }
    for (const TensorId id : outputs) live_[id].resize(feeds_);
    const SessionOptions options{.inputs = std::vector(reads.begin(), reads.end()), .outputs = outputs};
    editor_.sort();
    for (Tensor Pair::* const side : {&Pair::exact, &Pair::quantized}) {
        Session session(side == &Pair::exact ? model_ : copy_, engine_, options);
        for (size_t feed = 0; feed < feeds_; ++feed) {
            std::vector<Tensor> inputs;
            for (const TensorId id : reads) {
                Tensor& value = live_[id][feed].*side;
                inputs.push_back(isNeeded(id, wanted) ? value : std::exchange(value, {}));
            }
            const std::vector<Tensor> results = session.run(inputs, {}, progress);
            for (size_t i = 0; i < outputs.size(); ++i) live_[outputs[i]][feed].*side = results[i];
        }
    }
    std::erase_if(live_, [&](const auto& entry) { return !isNeeded(entry.first, wanted); });
    for (const NodeId id : nodes) {
        const auto entry = replaced_.extract(id);
        if (!entry) continue;
        copy_[id].inputs[1] = model_[id].input(1);
        copy_[entry.mapped()].weight = nullptr;
        std::erase(copy_[kMainGraph].initializers, entry.mapped());
    }
}

void PairedRun::quantize(NodeId layer, const Tensor& weights, const Tensor& bias) {
    const TensorId own = editor_.addInitializer(kMainGraph, "quantized", weights);
    copy_[layer].inputs[1] = replaced_[layer] = own;
    if (!bias.valid()) return;
    const TensorId output = copy_[layer].output();
    editor_.addNode("Add",
                    {editor_.divertOutput(layer, 0, "_unbiased"), editor_.addInitializer(kMainGraph, "bias", bias)},
                    output, layer);
}

}  // namespace ql

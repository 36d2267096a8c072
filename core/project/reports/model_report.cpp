#include <numeric>
#include "core/engine/support.h"
#include "core/model/labels.h"
#include "core/model/modules.h"
#include "core/model/prefixes.h"
#include "core/model/summary.h"
#include "core/project/reports/reports.h"
#include "core/quant/statistics/work.h"

namespace ql {
namespace {

using Rows = std::vector<std::vector<std::string>>;

Json declaredShapeJson(const ValueType& type) {
    Json shape = type.dims ? Json::array() : Json();
    for (const Dim& dim : type.dims.value_or(std::vector<Dim>()))
        shape.push_back(dim.size >= 0 ? Json(dim.size) : dim.symbol.empty() ? Json() : Json(dim.symbol));
    return shape;
}

/// A shape that a run has shown is the greatest. If the feeds' shapes differ, the least is given too.
Json tensorsJson(const Model& model, const ModelSizes& sizes, const std::vector<TensorId>& tensors) {
    Json list = Json::array();
    for (const TensorId id : tensors) {
        if (!id.valid()) continue;
        const ShapeRange& seen = sizes.shapes[id];
        list.push_back({{"name", model[id].name},
                        {"type", dtypeName(model.typeOf(id))},
                        {"shape", seen.isKnown() ? Json(seen.greatest) : declaredShapeJson(model[id].type)}});
        if (seen.least != seen.greatest) list.back()["least_shape"] = seen.least;
    }
    return list;
}

/// Adds a node's shapes, parameters, MACs and memory to its entry, and returns them as cells.
std::vector<std::string> reportSizes(const Model& model, const ModelSizes& sizes, NodeId id, Json& entry) {
    const ModelSizes::Layer& layer = sizes.layers[id];
    entry.update({{"inputs", tensorsJson(model, sizes, model[id].inputs)},
                  {"outputs", tensorsJson(model, sizes, model[id].outputs)},
                  {"parameters", layer.parameters},
                  {"macs", layer.isKnown || layer.macs == 0 ? Json(layer.macs) : Json()},
                  {"activation_bytes", layer.isKnown ? Json(layer.activationBytes) : Json()}});
    const TensorId output = model[id].output();
    return {output.valid() ? formatted("{} {}", dtypeName(model.typeOf(output)), sizes.shapeText(model, output)) : "",
            layer.parameters > 0 ? magnitudeText(static_cast<double>(layer.parameters)) : "",
            layer.isKnown && layer.macs > 0 ? magnitudeText(layer.macs) : "",
            layer.isKnown && layer.activationBytes > 0 ? byteText(std::llround(layer.activationBytes)) : ""};
}

void reportTensors(const Model& model, const std::vector<TensorId>& tensors, const std::string& key,
                   const std::string& title, Report& report) {
    Rows rows;
    report.json[key] = Json::array();
    for (const TensorId id : tensors) {
        const ValueType& type = model[id].type;
        report.json[key].push_back(
            {{"name", model[id].name}, {"type", dtypeName(type.element)}, {"shape", declaredShapeJson(type)}});
        rows.push_back({model[id].name, type.describe()});
    }
    report.text += formatted("{}\n{}", title, table(rows));
}

void reportNodes(const Model& model, const ModelSizes& sizes, bool all, Report& report) {
    const auto labels = nodeLabels(model);
    const auto modules = all ? Titles(model).modules : decltype(Titles::modules)();
    const auto support = findSupport(model);
    std::array<Rows, 3> bySupport;
    Rows rows;
    if (all) rows.push_back({"node", "operator", "output", "parameters", "MACs", "memory", "module"});
    report.json["fallback"] = report.json["unsupported"] = Json::array();
    for (const NodeId id : model.nodes.ids()) {
        const Node& node = model[id];
        Json entry{{"node", labels[id]}, {"op", node.qualifiedOp()}};
        if (all) {
            if (!modules[id].empty()) entry["module"] = modules[id];
            Json listed = entry;
            std::vector<std::string>& cells = rows.emplace_back(reportSizes(model, sizes, id, listed));
            cells.insert(cells.begin(), {labels[id], node.qualifiedOp()});
            cells.push_back(modules[id]);
            report.json["node_list"].push_back(std::move(listed));
        }
        if (support[id].support == Support::Native) continue;
        if (support[id].support == Support::None) entry["reason"] = support[id].problem;
        report.json[support[id].support == Support::None ? "unsupported" : "fallback"].push_back(entry);
        bySupport[static_cast<size_t>(support[id].support)].push_back(
            {labels[id], node.qualifiedOp(), support[id].problem});
    }
    for (const auto& [title, listed] :
         {std::pair("Nodes", &rows), {"Computed by ONNX Runtime", &bySupport[1]}, {"Cannot run", &bySupport[2]}})
        if (!listed->empty()) report.text += formatted("{}\n{}", title, table(*listed));
}

void reportTask(const std::vector<TaskSetting>& task, Report& report) {
    Rows rows{{"setting", "value", "set with", "origin"}};
    for (const auto& [name, value, option, origin, source] : task) {
        const std::string_view kind = nameIn(kOriginNames, origin);
        report.json["task"].push_back(
            {{"setting", name}, {"value", value}, {"option", option}, {"origin", kind}, {"source", source}});
        rows.push_back({name, value, option.substr(0, option.find(' ')),
                        formatted("{}{}{}", kind, source.empty() ? "" : ": ", source)});
    }
    report.text += "Task\n" + table(rows);
}

}  // namespace

Report reportOf(const Model& model, const ModelSizes& sizes, const std::vector<TaskSetting>& task, bool listsNodes) {
    std::string basis = sizes.basisText(model);
    if (!basis.empty()) basis = ", " + basis + (sizes.basis == ModelSizes::Basis::File ? "; give --dim or --data" : "");
    const std::string prefix = wrapperPrefix(model);
    Report report{.json = {{"model", model.path.string()},
                           {"producer", model.producer},
                           {"ir_version", model.irVersion},
                           {"nodes", model.nodes.size()},
                           {"parameters", parameterCount(model)},
                           {"weight_bytes", weightBytes(model)},
                           {"macs", sizes.macs},
                           {"peak_activation_bytes", sizes.peakActivationBytes},
                           {"sizes_from", nameIn(kSizeBasisNames, sizes.basis)},
                           {"wrapper_prefix", prefix},
                           {"metadata", Json::object()},
                           {"operators", Json::object()}}};
    std::vector<std::string> opsets;
    for (const auto& [domain, version] : model.opsets) {
        report.json["opsets"][domainName(domain)] = version;
        opsets.push_back(formatted("{} {}", domainName(domain), version));
    }
    for (const auto& [key, value] : model.metadata) report.json["metadata"][key] = value;
    report.text =
        formatted("{}\n{}", model.path,
                  table({{"producer", model.producer},
                         {"opsets", joinText(opsets)},
                         {"nodes", std::to_string(model.nodes.size())},
                         {"parameters", formatted("{} ({})", parameterCount(model), byteText(weightBytes(model)))},
                         {"MACs", magnitudeText(sizes.macs) + basis},
                         {"activations", byteText(std::llround(sizes.peakActivationBytes)) + " at their peak"}}));
    if (!prefix.empty())
        report.text += formatted(
            "The weights' names start with a wrapper's '{}'; `export --strip-prefix auto` removes it\n", prefix);
    reportTensors(model, model.inputs(), "inputs", "Inputs", report);
    reportTensors(model, model.outputs(), "outputs", "Outputs", report);
    reportTask(task, report);
    Rows operators;
    for (const auto& [op, count] : operatorCounts(model)) {
        report.json["operators"][op] = count;
        operators.push_back({op, std::to_string(count)});
    }
    report.text += "Operators\n" + table(operators);
    reportNodes(model, sizes, listsNodes, report);
    return report;
}

}  // namespace ql

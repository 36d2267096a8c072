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

void reportTensors(const Model& model, const std::vector<TensorId>& tensors, const std::string& key,
                   const std::string& title, Report& report) {
    Rows rows;
    report.json[key] = Json::array();
    for (const TensorId id : tensors) {
        const ValueType& type = model[id].type;
        Json shape = type.dims ? Json::array() : Json();
        for (const Dim& dim : type.dims.value_or(std::vector<Dim>()))
            shape.push_back(dim.size >= 0 ? Json(dim.size) : dim.symbol.empty() ? Json() : Json(dim.symbol));
        report.json[key].push_back({{"name", model[id].name}, {"type", dtypeName(type.element)}, {"shape", shape}});
        rows.push_back({model[id].name, type.describe()});
    }
    report.text += formatted("{}\n{}", title, table(rows));
}

void reportNodes(const Model& model, bool all, Report& report) {
    const auto labels = nodeLabels(model);
    const auto modules = all ? Titles(model).modules : decltype(Titles::modules)();
    const auto support = findSupport(model);
    std::array<Rows, 3> bySupport;
    Rows rows;
    report.json["fallback"] = report.json["unsupported"] = Json::array();
    for (const NodeId id : model.nodes.ids()) {
        const Node& node = model[id];
        Json entry{{"node", labels[id]}, {"op", node.qualifiedOp()}};
        if (all) {
            if (!modules[id].empty()) entry["module"] = modules[id];
            report.json["node_list"].push_back(entry);
            rows.push_back({labels[id], node.qualifiedOp(),
                            node.output().valid() ? model[node.output()].type.describe() : "", modules[id]});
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

Report reportOf(const Model& model, const std::vector<TaskSetting>& task, bool listsNodes) {
    const auto macs = macsOf(model, nullptr);
    const double totalMacs = std::accumulate(macs.begin(), macs.end(), 0.0);
    const std::string prefix = wrapperPrefix(model);
    Report report{.json = {{"model", model.path.string()},
                           {"producer", model.producer},
                           {"ir_version", model.irVersion},
                           {"nodes", model.nodes.size()},
                           {"parameters", parameterCount(model)},
                           {"weight_bytes", weightBytes(model)},
                           {"macs", totalMacs},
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
                         {"MACs", macText(totalMacs, model)}}));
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
    reportNodes(model, listsNodes, report);
    return report;
}

}  // namespace ql

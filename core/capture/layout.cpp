#include "core/capture/layout.h"

#include "core/model/labels.h"

namespace ql {
namespace {

std::string escaped(const std::string& name) {
    if (name == ".") return "%2E";
    std::string result;
    for (const char c : name) result += c == '%' ? "%25" : c == '/' ? "%2F" : c == '\0' ? "%00" : std::string(1, c);
    return result;
}

}  // namespace

IdVector<TensorId, std::string> groupPaths(const Model& model) {
    const auto scopes = scopeLabels(model);
    IdVector<TensorId, std::string> paths;
    for (const Value& value : model.values)
        paths.add(formatted("{}/tensors/{}", value.graph == kMainGraph ? "" : "/scopes/" + escaped(scopes[value.graph]),
                            escaped(value.name)));
    return paths;
}

}  // namespace ql

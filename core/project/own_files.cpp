#include "core/project/own_files.h"

#include <ranges>

#include "core/model/onnx_file.h"
#include "core/quant/emit/export.h"
#include "core/quant/recipe/recipe.h"
#include "core/support/hdf5_trial.h"

namespace ql {
namespace {

bool beginningHolds(const Path& path, std::string_view words) {
    std::string beginning(std::min<uint64_t>(fileSize(path), 1024), '\0');
    readRange(path, 0, beginning.size(), beginning.data());
    return beginning.find(words) != std::string::npos;
}

bool hasCaptureHeader(const Path& path) {
    const std::set<std::string> header{"format_version", "model", "model_hash", "recipe", "device", "random"};
    return std::ranges::includes(hdf5::rootAttributesOf(path), header);
}

/// Recognises an export that has no mark in its metadata. Each node that it added is named after its tensor, a slash
/// and its operator, as no other tool's are.
bool hasAddedConversions(const Model& model) {
    return std::ranges::any_of(model.nodes, [&](const Node& node) {
        const auto namesIt = [&](TensorId id) { return id.valid() && node.name == model[id].name + "/" + node.op; };
        return node.isAny({"DequantizeLinear", "Cast"}) && (namesIt(node.output()) || namesIt(node.input(0)));
    });
}

std::multiset<Key> weightKeys(const Model& model) {
    std::multiset<Key> keys;
    for (const Value& value : model.values)
        if (value.weight) keys.insert(value.weight->key());
    return keys;
}

void refuseUnless(const Path& path, std::string_view kind, const std::function<bool()>& isOwn) {
    std::error_code missing;
    const bool isFolder = std::filesystem::is_directory(path, missing);
    if ((!isFolder && !std::filesystem::is_regular_file(path, missing)) || std::filesystem::is_empty(path, missing))
        return;
    bool mayReplace = false;
    try {
        mayReplace = isOwn();
    } catch (const Error&) {
        mayReplace = false;  // it does not even read as one
    }
    require(mayReplace,
            "{}: cannot write over this {}, which is not {} by Quantlens; choose another name, or give --overwrite",
            path, isFolder ? "folder" : "file", kind);
}

}  // namespace

void refuseReplacing(const Path& path, OutputKind kind) {
    switch (kind) {
        case OutputKind::Capture: return refuseUnless(path, "a capture", [&] { return hasCaptureHeader(path); });
        case OutputKind::Recipe:
            return refuseUnless(path, "a recipe", [&] { return !recipeText(loadRecipe(path)).empty(); });
        case OutputKind::Ranges:
            return refuseUnless(path, "a file of ranges", [&] {
                return beginningHolds(path, "\"format_version\"") && beginningHolds(path, "\"tensors\": [");
            });
        case OutputKind::CalibrationCache:
            return refuseUnless(path, "a calibration cache",
                                [&] { return beginningHolds(path, "TRT-8601-EntropyCalibration2\n"); });
        case OutputKind::Report:
            return refuseUnless(path, "a report", [&] { return beginningHolds(path, "<title>Quantlens "); });
    }
}

void refuseReplacingWithExport(const Path& path, const Model& source) {
    refuseUnless(path, "an export", [&] {
        const ModelPtr found = loadModel(path);
        const auto isOwn = [](const auto& entry) { return entry.first.starts_with(kMarkPrefix); };
        return hasAddedConversions(*found) || std::ranges::any_of(found->metadata, isOwn) ||
               (found->nodes.size() == source.nodes.size() && weightKeys(*found) == weightKeys(source));
    });
}

}  // namespace ql

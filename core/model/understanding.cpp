#include "core/model/understanding.h"

#include "core/model/schema.h"
#include "core/model/signatures.h"

namespace ql {
namespace {

/// Whether the attribute cannot affect the result. ONNX reserves names that start with two underscores for internal
/// annotations, and consumed_inputs was a memory hint in the first opsets.
bool hasNoMeaning(const Attribute& attribute) {
    return attribute.name.starts_with("__") || attribute.name == "consumed_inputs";
}

std::string valueText(const Attribute::Value& value) {
    if (const auto* number = std::get_if<int64_t>(&value)) return std::to_string(*number);
    if (const auto* real = std::get_if<float>(&value)) return formatted("{}", *real);
    if (const auto* word = std::get_if<std::string>(&value)) return *word;
    return "of another type";
}

/// Returns the index of the first input or output that is present but not in `known`.
std::optional<size_t> unknownSlot(const std::vector<TensorId>& tensors, Slots known) {
    constexpr size_t kLastBit = std::numeric_limits<Slots>::digits - 1;
    for (size_t i = 0; i < tensors.size(); ++i)
        if (tensors[i].valid() && (known >> std::min(i, kLastBit) & 1) == 0) return i;
    return std::nullopt;
}

std::string unknownAttribute(const Node& node, const Signature* signature) {
    for (const Attribute& attribute : node.attributes) {
        if (hasNoMeaning(attribute)) continue;
        if (signature != nullptr ? !signature->attributes.contains(attribute.name)
                                 : !definesAttribute(node, attribute.name))
            return formatted("its attribute '{}' is not known", attribute.name);
        if (signature == nullptr) continue;
        const std::vector<std::string_view>& values = signature->attributes.at(attribute.name);
        if (!values.empty() && std::ranges::count(values, valueText(attribute.value)) == 0)
            return formatted("the value '{}' of its attribute '{}' is not known", valueText(attribute.value),
                             attribute.name);
    }
    return "";
}

}  // namespace

std::string unknownPartOf(const Node& node) {
    // A function body defines the node completely, and each node of the body is checked separately.
    if (node.body.valid()) return "";
    const Signature* signature = signatureOf(node);
    if (signature == nullptr && !hasCurrentDefinition(node)) return "its operator is not known";
    if (std::string problem = unknownAttribute(node, signature); !problem.empty() || signature == nullptr)
        return problem;
    if (const auto input = unknownSlot(node.inputs, signature->inputs))
        return formatted("its input {} is not known", *input);
    if (const auto output = unknownSlot(node.outputs, signature->outputs))
        return formatted("its output {} is not known", *output);
    return "";
}

std::string whyNotUnderstood(const Node& node) {
    const int newest = node.domain.empty() ? kNewestKnownOpset : std::max(newestDefinedOpset(node.domain), 1);
    if (node.opset > newest && !node.body.valid())
        return formatted("its opset, {}, is newer than the newest known one, {}", node.opset, newest);
    if (std::string part = unknownPartOf(node); !part.empty()) return part;
    return node.isMalformed ? arityProblem(node) : "";
}

}  // namespace ql

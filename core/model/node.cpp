#include "core/model/node.h"

namespace ql {
namespace {

template <class T>
T valueOr(const T* value, const T& otherwise) {
    return value != nullptr ? *value : otherwise;
}

}  // namespace

bool Node::isAny(std::initializer_list<std::string_view> names) const {
    return domain.empty() && !isMalformed && std::ranges::find(names, op) != names.end();
}

std::vector<GraphId> Node::subgraphs() const {
    if (body.valid()) return {body};
    std::vector<GraphId> graphs;
    for (const Attribute& attribute : attributes)
        if (const auto* subgraph = std::get_if<GraphId>(&attribute.value)) graphs.push_back(*subgraph);
    return graphs;
}

const Attribute* Node::find(std::string_view attribute) const {
    const auto found = std::ranges::find(attributes, attribute, &Attribute::name);
    return found != attributes.end() ? &*found : nullptr;
}

void Node::set(std::string_view attribute, Attribute::Value value) {
    erase(attribute);
    attributes.push_back({std::string(attribute), std::move(value)});
}

void Node::erase(std::string_view attribute) {
    std::erase_if(attributes, [&](const Attribute& each) { return each.name == attribute; });
}

int64_t Node::integer(std::string_view attribute, int64_t otherwise) const {
    return valueOr(get<int64_t>(attribute), otherwise);
}
float Node::real(std::string_view attribute, float otherwise) const {
    return valueOr(get<float>(attribute), otherwise);
}
Shape Node::integers(std::string_view attribute, const Shape& otherwise) const {
    return valueOr(get<Shape>(attribute), otherwise);
}

std::string Node::word(std::string_view attribute, std::string_view otherwise) const {
    return valueOr(get<std::string>(attribute), std::string(otherwise));
}

bool isRandom(const Node& node) {
    return node.op.starts_with("Random") || node.isAny({"Bernoulli", "Multinomial"}) ||
           (node.is("Dropout") && node.input(2).valid());
}

}  // namespace ql

#include "views/tables/node_search.h"

#include "core/support/names.h"
#include "views/theme.h"

namespace ql {

NodeSearch::NodeSearch(const QString& name, const QString& placeholder) {
    setObjectName(name);
    setPlaceholderText(placeholder);
    setToolTip(
        "A part of a name, a module, an operator or a tensor; or op:Conv, tensor:mask, re:layer[12].*Conv.\nEnter "
        "selects every "
        "match.");
    setClearButtonEnabled(true);
    connect(this, &QLineEdit::textChanged, this, &NodeSearch::read);
}

void NodeSearch::read() {
    words_ = text().trimmed();
    mode_ = words_.startsWith("op:")       ? Mode::Operator
            : words_.startsWith("tensor:") ? Mode::Tensor
            : words_.startsWith("re:")     ? Mode::Expression
                                           : Mode::Any;
    if (mode_ != Mode::Any) words_ = words_.section(':', 1).trimmed();
    bytes_ = words_.toUtf8().size() == words_.size() ? lowerCase(words_.toStdString()) : "";
    expression_ =
        QRegularExpression(mode_ == Mode::Expression ? words_ : "", QRegularExpression::CaseInsensitiveOption);
    QPalette colours;
    if (!expression_.isValid()) colours.setColor(QPalette::Text, theme().error);
    setPalette(colours);
}

bool NodeSearch::isIn(const std::string& name) const {
    if (mode_ == Mode::Expression) return expression_.isValid() && expression_.match(qt(name)).hasMatch();
    if (bytes_.empty()) return qt(name).contains(words_, Qt::CaseInsensitive);
    return QLatin1StringView(name).contains(QLatin1StringView(bytes_), Qt::CaseInsensitive);
}

bool NodeSearch::matches(const OpenModel& open, NodeId id) const {
    const Model& model = *open.model;
    if (isEmpty()) return true;
    if (mode_ == Mode::Operator) return lowerCase(model[id].op) == bytes_;
    if (mode_ != Mode::Tensor && (isIn(open.labels[id]) || isIn(model[id].op) || isIn(model[id].scope) ||
                                  isIn(open.titles.modules[id]) || isIn(open.titles.nodes[id])))
        return true;
    if (mode_ == Mode::Expression) return false;
    // A tensor belongs to the node that makes it; a weight or an input, to those that read it.
    const auto isNamed = [&](TensorId tensor) {
        return tensor.valid() &&
               (model[tensor].producer == id || !model[tensor].producer.valid() || open.constant[tensor]) &&
               isIn(model[tensor].name);
    };
    return std::ranges::any_of(model[id].outputs, isNamed) || std::ranges::any_of(model[id].inputs, isNamed);
}

}  // namespace ql

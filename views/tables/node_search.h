#pragma once

#include <QLineEdit>
#include <QRegularExpression>

#include "views/snapshot.h"

namespace ql {

/// A field that finds nodes by a part of their name, module, operator or tensors' names, in any letter case. `op:` asks
/// for one operator, `tensor:` for tensors alone, and `re:` starts a regular expression.
class NodeSearch : public QLineEdit {
public:
    NodeSearch(const QString& name, const QString& placeholder);

    bool isEmpty() const { return words_.isEmpty(); }
    bool matches(const OpenModel& open, NodeId id) const;

private:
    enum class Mode : uint8_t { Any, Operator, Tensor, Expression };

    void read();
    bool isIn(const std::string& name) const;

    Mode mode_ = Mode::Any;
    QString words_;
    std::string bytes_;  // the same in lower case; empty unless they are ASCII
    QRegularExpression expression_;
};

}  // namespace ql

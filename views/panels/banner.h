#pragma once

#include <QFrame>
#include <functional>

class QLabel;
class QToolButton;

namespace ql {

/// A message across the top of the window, which blocks nothing.
class Banner : public QFrame {
public:
    enum class Kind : uint8_t { Done, Warning, Error };

    Banner();

    /// An error stays until it is closed, or until another error or a success replaces it.
    /// With an `offer`, a button does `act`.
    void say(Kind kind, const QString& message, const QString& offer = {}, std::function<void()> act = {});

private:
    QLabel* label_;
    QToolButton* offer_;
    std::function<void()> act_;
    Kind kind_ = Kind::Done;
};

}  // namespace ql

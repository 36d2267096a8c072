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

    /// A warning does not replace an error. `cause` is any number, for withdraw(). With an `offer`, a button does
    /// `act`.
    void say(Kind kind, int cause, const QString& message, const QString& offer = {}, std::function<void()> act = {});
    /// Hides the message if it has this cause.
    void withdraw(int cause);
    void withdrawUnlessOffering();

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QLabel* label_;
    QToolButton* offer_;
    std::function<void()> act_;
    Kind kind_ = Kind::Done;
    int cause_ = 0;
};

}  // namespace ql

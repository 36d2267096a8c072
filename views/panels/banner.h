#pragma once

#include <QFrame>

class QLabel;

namespace ql {

/// A message across the top of the window, which blocks nothing.
class Banner : public QFrame {
public:
    enum class Kind : uint8_t { Done, Warning, Error };

    Banner();

    /// An error stays until it is closed, or until another error or a success replaces it.
    void say(Kind kind, const QString& message);

private:
    QLabel* label_;
    Kind kind_ = Kind::Done;
};

}  // namespace ql

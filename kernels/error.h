#pragma once

#include <stdexcept>

#include "kernels/text.h"

namespace ql {

enum class ErrorKind : uint8_t {
    Invalid,      // the input breaks a rule
    Unsupported,  // the input is valid, but this code cannot handle it
    Io,
    Unmet,  // the work was done, but did not reach what was asked
    Cancelled,
};

/// The message is a sentence that a user can act on. Each layer that knows more adds its subject with `about`.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    ErrorKind kind() const { return kind_; }
    Error about(std::string_view subject) const {
        return kind_ == ErrorKind::Cancelled ? *this : Error(kind_, text(subject, ": ", what()));
    }

private:
    ErrorKind kind_;
};

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, const Parts&... parts) {
    throw Error(kind, text(parts...));
}

template <class... Parts>
[[noreturn]] void invalid(const Parts&... parts) {
    fail(ErrorKind::Invalid, parts...);
}

template <class... Parts>
[[noreturn]] void unsupported(const Parts&... parts) {
    fail(ErrorKind::Unsupported, parts...);
}

template <class... Parts>
void require(bool holds, const Parts&... parts) {
    if (!holds) invalid(parts...);
}

/// What to tell the user of any exception.
inline std::string messageOf(const std::exception& failure) {
    return dynamic_cast<const std::bad_alloc*>(&failure) != nullptr ? "there is not enough memory" : failure.what();
}

/// Runs `work`, and names `subject` in any Error that it throws.
template <class Work>
auto concerning(std::string_view subject, const Work& work) {
    try {
        return work();
    } catch (const Error& error) {
        throw error.about(subject);
    }
}

}  // namespace ql

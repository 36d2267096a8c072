#pragma once

#include <stdexcept>

#include "kernels/text.h"

namespace ql {

enum class ErrorKind : uint8_t {
    Invalid,      // the input breaks a rule
    Unsupported,  // the input is valid, but this code cannot handle it
    Io,           // the system failed, as when a disk is full or memory runs out; the input is not to blame
    Unmet,        // the work was done, but did not reach what was asked
    Cancelled,
};

/// The message is a sentence that a user can act on. Each layer that knows more adds its subject with `about`.
class Error : public std::runtime_error {
public:
    Error(ErrorKind kind, const std::string& message) : std::runtime_error(message), kind_(kind) {}

    ErrorKind kind() const { return kind_; }
    Error about(std::string_view subject) const {
        return kind_ == ErrorKind::Cancelled ? *this : Error(kind_, std::string(subject) + ": " + what());
    }

private:
    ErrorKind kind_;
};

/// Whether the error was caused by the model or its inputs, rather than by the machine or by cancellation.
inline bool isCausedByInput(const Error& error) {
    return error.kind() == ErrorKind::Invalid || error.kind() == ErrorKind::Unsupported;
}

[[noreturn]] void throwError(ErrorKind kind, std::string_view message, std::format_args values);

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorKind kind, std::format_string<const Values&...> message,
                                                 const Values&... values) {
    throwError(kind, message.get(), std::make_format_args(values...));
}

template <class... Values>
[[noreturn]] void invalid(std::format_string<const Values&...> message, const Values&... values) {
    fail(ErrorKind::Invalid, message, values...);
}

template <class... Values>
[[noreturn]] void unsupported(std::format_string<const Values&...> message, const Values&... values) {
    fail(ErrorKind::Unsupported, message, values...);
}

template <class... Values>
void require(bool holds, std::format_string<const Values&...> message, const Values&... values) {
    if (!holds) invalid(message, values...);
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

/// The same for work on a file.
template <std::same_as<std::filesystem::path> File, class Work>
auto concerning(const File& file, const Work& work) {
    return concerning(formatted("{}", file), work);
}

}  // namespace ql

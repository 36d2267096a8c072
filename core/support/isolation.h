// Calling a library that trusts its input. What depends on the operating system for that is behind this header.
#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace ql {

struct Isolated {
    bool survived;
    std::string words;  // what the work returned; or else its last note
};

using Note = std::function<void(std::string_view)>;

/// Runs `work` in a copy of the process, which may crash, or is ended after so many seconds of processor time. The work
/// must use no other thread and let no exception out. It may leave short notes of where it is.
Isolated isolate(int seconds, const std::function<std::string(const Note&)>& work);

}  // namespace ql

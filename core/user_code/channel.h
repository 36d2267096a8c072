// The way to the Python code that runs a user's functions. app/python/quantlens/_user_code.py is the other end, and
// lists the requests.
#pragma once

#include <nlohmann/json.hpp>

#include "core/samples/npy.h"
#include "core/support/progress.h"

namespace ql {

class Channel {
public:
    struct Reply {
        nlohmann::json fields;
        std::vector<Array> arrays;  // without their names, which the fields give
    };

    virtual ~Channel() = default;

    /// Sends a request, and waits for its reply. It throws whatever the user's code raises.
    virtual Reply call(const std::string& request, const std::vector<Tensor>& arrays, const Progress& progress) = 0;
    /// Whether the arrays of a reply are the user's own, and not copies.
    virtual bool sharesMemory() const = 0;
};

}  // namespace ql

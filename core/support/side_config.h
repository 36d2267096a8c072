#pragma once

#include <nlohmann/json.hpp>

#include "core/support/files.h"
#include "kernels/error.h"

namespace ql {

/// Checked access to the JSON object of a side file. Values are named by JSON pointers, such as `/size/height`.
class SideConfig {
public:
    using Json = nlohmann::json;

    explicit SideConfig(Json root = Json::object());
    /// Reads a JSON file. An empty path gives an empty object. Throws, naming the file, if it is not a JSON object, is
    /// too large or is too deeply nested.
    static SideConfig read(const Path& path);

    const Json& root() const { return root_; }
    /// Whether the value is present and not null.
    bool has(const std::string& pointer) const;
    const Json& at(const std::string& pointer) const { return root_.at(Json::json_pointer(pointer)); }

    /// Returns the value, or `fallback` if it is absent. Throws if the value has another type.
    template <class T>
    T get(const std::string& pointer, T fallback) const {
        if (!has(pointer)) return fallback;
        const Json& value = at(pointer);
        if constexpr (std::is_same_v<T, int64_t>)
            require(value.is_number_integer() && value >= 0 && value <= INT32_MAX, "\"{}\" must be a whole number",
                    pointer.substr(1));
        try {
            return value.get<T>();
        } catch (const Json::type_error&) {
            invalid("\"{}\" cannot be of type {}", pointer.substr(1), value.type_name());
        }
    }
    /// Returns the value if it is a string, and otherwise an empty string.
    std::string text(const std::string& pointer) const;
    /// Returns a list of numbers, or a single number as a list of one. Throws if the value is absent.
    std::vector<double> numbers(const std::string& pointer) const;
    /// Returns the integer, or the integers of the list, at the first of these pointers that has any. The result is
    /// empty if none does.
    std::vector<int64_t> integers(std::initializer_list<const char*> pointers) const;
    /// Returns the first key that has a non-null value and is not among `keys`, or an empty string if there is none.
    std::string firstUnknownKey(const std::vector<std::string_view>& keys) const;

private:
    Json root_;
};

}  // namespace ql

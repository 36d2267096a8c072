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
    /// An empty path gives an empty object. Refuses a file that is too large or too deeply nested. Errors name it.
    static SideConfig read(const Path& path);

    const Json& root() const { return root_; }
    /// A value that is null counts as absent.
    bool has(const std::string& pointer) const;
    const Json& at(const std::string& pointer) const { return root_.at(Json::json_pointer(pointer)); }

    /// Returns `usual` if the value is absent, and refuses one of another type.
    template <class T>
    T get(const std::string& pointer, T usual) const {
        if (!has(pointer)) return usual;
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
    /// Empty unless the value is a string.
    std::string text(const std::string& pointer) const;
    /// One number, or a list of them. It must be present.
    std::vector<double> numbers(const std::string& pointer) const;
    /// The whole numbers under the first of these pointers that has any: one, a list's, or none.
    std::vector<int64_t> integers(std::initializer_list<const char*> pointers) const;
    /// The first key of the object that is not one of these; empty if there is none.
    std::string keyOutside(const std::vector<std::string_view>& keys) const;

private:
    Json root_;
};

}  // namespace ql

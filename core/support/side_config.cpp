#include "core/support/side_config.h"

#include "core/support/json_limits.h"
#include "core/support/python_json.h"

namespace ql {

SideConfig::SideConfig(Json root) : root_(std::move(root)) { require(root_.is_object(), "this is not a JSON object"); }

SideConfig SideConfig::read(const Path& path) {
    constexpr uint64_t kLargest = 16'000'000;
    if (path.empty()) return SideConfig();
    return concerning(path, [&] {
        const std::string json = nonFiniteAsNull(readFile(path, kLargest));
        checkJsonLimits(json);
        return SideConfig(Json::parse(json, nullptr, false));
    });
}

bool SideConfig::has(const std::string& pointer) const {
    return root_.contains(Json::json_pointer(pointer)) && !at(pointer).is_null();
}

std::string SideConfig::text(const std::string& pointer) const {
    return has(pointer) && at(pointer).is_string() ? at(pointer).get<std::string>() : "";
}

std::vector<double> SideConfig::numbers(const std::string& pointer) const {
    require(has(pointer), "\"{}\" is missing", pointer.substr(1));
    return at(pointer).is_array() ? get<std::vector<double>>(pointer, {}) : std::vector{get(pointer, 0.0)};
}

std::vector<int64_t> SideConfig::integers(std::initializer_list<const char*> pointers) const {
    std::vector<int64_t> found;
    for (const char* pointer : pointers) {
        if (!found.empty() || !has(pointer)) continue;
        for (const Json& value : at(pointer))  // iterating over a lone number yields that number
            if (value.is_number_integer()) found.push_back(value.get<int64_t>());
    }
    return found;
}

std::string SideConfig::firstUnknownKey(const std::vector<std::string_view>& keys) const {
    for (const auto& [key, value] : root_.items())
        if (!value.is_null() && std::ranges::count(keys, key) == 0) return key;
    return "";
}

}  // namespace ql

#pragma once

#include <nlohmann/json.hpp>

#include "core/support/choices.h"

namespace ql {

/// Reads the fields of a JSON object, and remembers which keys were asked for. refuseOthers() then rejects every other
/// key, because a misspelt field would otherwise silently change the result.
class Fields {
public:
    using Json = nlohmann::ordered_json;

    explicit Fields(const Json& object) : object_(object) {
        require(object.is_object(), "expected an object in braces, but found {}", object.type_name());
    }

    /// Calls `use` with the field's value, unless the field is absent or null. Errors name the key.
    template <class Use>
    void with(const std::string& key, const Use& use) {
        known_.push_back(key);
        if (!object_.contains(key) || object_[key].is_null()) return;
        concerning(formatted("\"{}\"", key), [&] {
            try {
                use(object_[key]);
            } catch (const Json::type_error&) {
                invalid("a value of type {} does not fit here", object_[key].type_name());
            }
        });
    }

    template <class T>
    void number(const char* key, T& field) {
        with(key, [&](const Json& value) {
            require(value.is_number() && std::abs(value.get<double>()) < 1e9, "expected a number");
            field = value.get<T>();
            require(static_cast<double>(field) == value.get<double>(), "expected a whole number");
        });
    }

    template <class T>
    void choice(const char* key, const auto& names, T& field) {
        with(key, [&](const Json& value) { field = parseChoice<T>(value.template get<std::string>(), names, key); });
    }

    void refuseOthers() const {
        for (const auto& [key, value] : object_.items())
            require(std::ranges::count(known_, key) > 0, "\"{}\" is not a known field; these are: {}", key,
                    joinText(known_));
    }

private:
    const Json& object_;
    std::vector<std::string> known_;
};

}  // namespace ql

#include "core/text/setting.h"

#include <limits>
#include <nlohmann/json.hpp>

#include "core/support/json_limits.h"
#include "core/text/unicode.h"

namespace ql {

using Json = nlohmann::json;

Setting::operator bool() const { return value_ != nullptr && !value_->is_null(); }
bool Setting::isString() const { return *this && value_->is_string(); }
bool Setting::isList() const { return *this && value_->is_array(); }

void Setting::expect(bool holds, std::string_view what) const {
    require(value_ != nullptr, "\"{}\" is missing", key_);
    require(holds, "expected {} in \"{}\"", what, key_);
}

Setting Setting::operator[](std::string_view key) const {
    expect(*this && value_->is_object(), "an object");
    const auto found = value_->find(key);
    return {found == value_->end() ? nullptr : &*found, key};
}

std::vector<Setting> Setting::items() const {
    expect(isList(), "a list");
    std::vector<Setting> all;
    all.reserve(value_->size());
    for (const Json& item : *value_) all.emplace_back(&item, key_);
    return all;
}

std::pair<Setting, Setting> Setting::pair() const {
    expect(isList() && value_->size() == 2, "a pair");
    return {{&value_->front(), key_}, {&value_->back(), key_}};
}

std::vector<Setting> Setting::members() const {
    expect(*this && value_->is_object(), "an object");
    std::vector<Setting> all;
    all.reserve(value_->size());
    for (const auto& [name, member] : value_->get_ref<const Json::object_t&>()) all.emplace_back(&member, name);
    return all;
}

const std::string& Setting::string() const {
    expect(isString(), "a string");
    return value_->get_ref<const std::string&>();
}

const std::string& Setting::shortString() const {
    if (string().size() > kLongestInsertion)
        unsupported("\"{}\" is not supported with more than {} bytes", key_, kLongestInsertion);
    return string();
}

const std::string& Setting::character() const {
    expect(!string().empty() && characterLength(string()[0]) == string().size(), "one character");
    return string();
}

bool Setting::flagOr(bool fallback) const {
    if (!*this) return fallback;
    expect(value_->is_boolean(), "true or false");
    return value_->get<bool>();
}

double Setting::number() const {
    expect(*this && value_->is_number(), "a number");
    return value_->get<double>();
}

int32_t Setting::index() const {
    expect(*this && value_->is_number_unsigned() && value_->get<uint64_t>() < std::numeric_limits<int32_t>::max(),
           "a whole number from 0 to 2147483646");
    return value_->get<int32_t>();
}

std::vector<Setting> Setting::steps(std::string_view listKey) const {
    constexpr size_t kMostSteps = 256;
    std::vector<Setting> all, pending;
    if (*this) pending.push_back(*this);
    while (!pending.empty()) {
        const Setting step = pending.back();
        pending.pop_back();
        if (step["type"].string() == "Sequence") {
            const std::vector<Setting> inner = step[listKey].items();
            pending.insert(pending.end(), inner.rbegin(), inner.rend());
        } else {
            all.push_back(step);
        }
    }
    if (all.size() > kMostSteps) unsupported("a Sequence of more than {} steps is not supported", kMostSteps);
    return all;
}

SettingFile::SettingFile(std::string_view json) {
    require(!json.empty(), "the file is empty");
    checkJsonLimits(json);
    try {
        root_ = std::make_shared<const Json>(Json::parse(json));
    } catch (const Json::exception& error) {
        const std::string_view message = error.what();
        invalid("this is not valid JSON: {}", repairedUtf8(message.substr(message.find("] ") + 2, 200)));
    }
    require(root_->is_object() && root_->contains("model"), "this is not a tokenizer: it has no \"model\"");
}

void limitGrowth(size_t original, size_t grown) {
    constexpr size_t kMostGrowth = 32;  // NFKC can make a text 11 times as long
    if (grown > kMostGrowth * (original + kLongestInsertion))
        unsupported("the tokenizer makes the text over {} times as long, which is not supported", kMostGrowth);
}

}  // namespace ql

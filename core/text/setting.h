// Checked access to the JSON of a tokenizer.json.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <utility>

#include "kernels/error.h"

namespace ql {

/// A view of one JSON value, which is valid while its SettingFile lives. Reading the value as the wrong type throws an
/// error that names its key.
class Setting {
public:
    Setting(const nlohmann::json* value, std::string_view key) : value_(value), key_(key) {}

    /// Whether the value is present and not null.
    explicit operator bool() const;
    bool isString() const;
    bool isList() const;

    /// Returns the member `key` of an object; the result converts to false if there is none. `key` must outlive the
    /// result.
    Setting operator[](std::string_view key) const;
    std::vector<Setting> items() const;
    std::pair<Setting, Setting> pair() const;
    std::vector<Setting> members() const;
    std::string_view key() const { return key_; }

    const std::string& string() const;
    std::string stringOr(std::string_view fallback) const { return std::string(*this ? string() : fallback); }
    /// Like string(), but throws if the string exceeds kLongestInsertion bytes. Use this for a string that may be
    /// inserted into a text any number of times.
    const std::string& shortString() const;
    const std::string& character() const;
    bool flagOr(bool fallback) const;
    double number() const;
    int32_t index() const;  // reads a non-negative whole number

    /// Returns the steps of a stage, such as the normalizer, with each Sequence flattened into the steps that it lists
    /// under `listKey`. Returns no steps if the stage is absent.
    std::vector<Setting> steps(std::string_view listKey) const;

private:
    void expect(bool holds, std::string_view what) const;

    const nlohmann::json* value_;
    std::string_view key_;
};

/// Parses a tokenizer.json, and owns the JSON that each Setting refers to.
class SettingFile {
public:
    explicit SettingFile(std::string_view json);
    Setting root() const { return {root_.get(), "tokenizer"}; }

private:
    std::shared_ptr<const nlohmann::json> root_;
};

constexpr size_t kLongestInsertion = 256;  // bytes

/// Throws if a text has grown from `original` bytes to implausibly many. This stops a series of steps that each
/// lengthen the text from filling the memory.
void limitGrowth(size_t original, size_t grown);

/// Calls `read(type, step)` for each step of a stage. Errors name the stage and the type.
template <class Read>
void readSteps(const Setting& stage, std::string_view listKey, const Read& read) {
    concerning(stage.key(), [&] {
        for (const Setting& step : stage.steps(listKey)) {
            const std::string& type = step["type"].string();
            concerning(type, [&] { read(type, step); });
        }
    });
}

}  // namespace ql

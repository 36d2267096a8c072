// Checked access to the JSON of a tokenizer.json.
#pragma once

#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <utility>

#include "kernels/error.h"

namespace ql {

/// A view of one value, valid while its SettingFile lives. Asking for a type that the value lacks is an error that
/// names its key.
class Setting {
public:
    Setting(const nlohmann::json* value, std::string_view key) : value_(value), key_(key) {}

    /// False if it is absent or null.
    explicit operator bool() const;
    bool isString() const;
    bool isList() const;

    /// `key` must outlive the result.
    Setting operator[](std::string_view key) const;
    std::vector<Setting> items() const;
    std::pair<Setting, Setting> pair() const;
    std::vector<Setting> members() const;
    std::string_view key() const { return key_; }

    const std::string& string() const;
    std::string stringOr(std::string_view fallback) const { return std::string(*this ? string() : fallback); }
    /// A string that may be put into a text any number of times, and so must be short.
    const std::string& insertion() const;
    const std::string& character() const;
    bool flagOr(bool fallback) const;
    double number() const;
    int32_t index() const;  // a whole number from 0

    /// The steps of a stage, with each Sequence replaced by what it lists under `listKey`. None if the stage is absent.
    std::vector<Setting> steps(std::string_view listKey) const;

private:
    void expect(bool holds, std::string_view what) const;

    const nlohmann::json* value_;
    std::string_view key_;
};

class SettingFile {
public:
    explicit SettingFile(std::string_view json);
    Setting root() const { return {root_.get(), "tokenizer"}; }

private:
    std::shared_ptr<const nlohmann::json> root_;
};

constexpr size_t kLongestInsertion = 256;  // bytes

/// Stops steps that each lengthen a text, and together would fill the memory. Sizes are in bytes.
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

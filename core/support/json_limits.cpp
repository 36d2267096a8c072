#include "core/support/json_limits.h"

#include <nlohmann/json.hpp>
#include <set>

#include "kernels/error.h"

namespace ql {
namespace {

using Json = nlohmann::json;

/// Checks the limits as a SAX handler. The parser's callback interface could do the same, but takes quadratic time on a
/// long list of objects.
class Checker : public nlohmann::json_sax<Json> {
public:
    explicit Checker(const JsonLimits& limits) : limits_(limits) {}

    bool start_object(size_t /*size*/) override { return enter(); }
    bool start_array(size_t /*size*/) override { return enter(); }
    bool end_object() override { return leave(); }
    bool end_array() override { return leave(); }
    bool key(std::string& name) override {
        Level& level = levels_.back();
        require(++level.count <= limits_.keys, "an object has more than {} keys", limits_.keys);
        if (limits_.refusesRepeatedKeys && !level.keys.insert(name).second)
            invalid("{} is given twice", Json(name).dump());
        return true;
    }

    bool null() override { return true; }
    bool boolean(bool /*value*/) override { return true; }
    bool number_integer(int64_t /*value*/) override { return true; }
    bool number_unsigned(uint64_t /*value*/) override { return true; }
    bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
    bool string(std::string& /*value*/) override { return true; }
    bool binary(binary_t& /*value*/) override { return true; }
    bool parse_error(size_t /*at*/, const std::string& /*token*/, const Json::exception& /*error*/) override {
        return false;
    }

private:
    struct Level {
        size_t count = 0;
        std::set<std::string> keys;
    };

    bool enter() {
        require(levels_.size() < limits_.depth, "this is nested too deeply: more than {} levels", limits_.depth);
        levels_.emplace_back();
        return true;
    }

    bool leave() {
        levels_.pop_back();
        return true;
    }

    JsonLimits limits_;
    std::vector<Level> levels_;
};

}  // namespace

void checkJsonLimits(std::string_view json, const JsonLimits& limits) {
    Checker checker(limits);
    Json::sax_parse(json, &checker, Json::input_format_t::json, true, true);
}

}  // namespace ql

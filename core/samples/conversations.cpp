#include "core/samples/conversations.h"

#include "core/samples/text_file.h"
#include "core/support/csv.h"
#include "core/support/json_limits.h"
#include "core/support/names.h"
#include "core/support/python_json.h"

namespace ql {
namespace {

using Json = nlohmann::ordered_json;

Json parsed(std::string_view text) {
    const std::string json = nonFiniteAsNull(text);
    checkJsonLimits(json, {.keys = 4096});
    return Json::parse(json, nullptr, false);
}

/// Returns the key of the record's list of turns, or an empty string if it has none.
std::string turnsKeyOf(const Json& record) {
    if (!record.is_object()) return {};
    for (const auto& [key, value] : record.items())
        if (const std::string name = lowerCase(key);
            value.is_array() && (name == "messages" || name == "conversations" || name == "conversation"))
            return key;
    return {};
}

Json turnOf(Json turn) {
    static const std::map<std::string, std::string> kRoles{
        {"human", "user"},     {"gpt", "assistant"},   {"chatgpt", "assistant"},       {"bing", "assistant"},
        {"bard", "assistant"}, {"model", "assistant"}, {"function_call", "assistant"}, {"observation", "tool"}};
    if (turn.is_object() && turn.contains("from") && turn.contains("value"))
        turn = {{"role", turn["from"]}, {"content", turn["value"]}};
    require(turn.is_object() && turn.value("role", Json()).is_string() &&
                (turn.contains("content") || turn.contains("tool_calls")),
            "each turn needs a \"role\" and a \"content\", or a \"from\" and a \"value\"");
    const std::string role = lowerCase(turn["role"].get<std::string>());
    turn["role"] = kRoles.contains(role) ? kRoles.at(role) : role;
    if (!turn.value("content", Json()).is_array()) return turn;
    // Templates for text take a string, where OpenAI's form allows a list of parts.
    std::string words;
    for (const Json& part : turn["content"]) {
        require(part.is_object() && part.value("text", Json()).is_string(),
                "a turn holds more than text, such as a picture");
        words += part["text"].get<std::string>();
    }
    turn["content"] = words;
    return turn;
}

Json conversationOf(const Json& record) {
    const std::string key = turnsKeyOf(record);
    require(
        !key.empty() && !record[key].empty(),
        "this is not a conversation, which is a JSON object with a list of turns as \"messages\" or \"conversations\"");
    Json turns = Json::array();
    if (const Json system = record.value("system", Json()); system.is_string() && !system.get<std::string>().empty())
        turns.push_back({{"role", "system"}, {"content", system}});
    for (const Json& turn : record[key]) turns.push_back(turnOf(turn));
    Json conversation{{"messages", std::move(turns)}};
    const Json tools = record.value("tools", Json());
    if (const Json list = tools.is_string() ? parsed(tools.get<std::string>()) : tools;
        list.is_array() && !list.empty())
        conversation["tools"] = list;
    return conversation;
}

}  // namespace

bool holdsConversations(const Path& path) {
    if (extensionOf(path) != ".jsonl") return extensionOf(path) == ".json";
    const std::string head = headOf(path);
    for (std::string_view rest = head; !rest.empty();)
        if (const std::string_view line = takeLine(rest); !trimmed(line).empty())
            return !turnsKeyOf(parsed(line)).empty();
    return false;
}

Conversations openConversations(const Path& path, const Progress& progress) {
    constexpr uint64_t kLargestList = 256'000'000;
    Conversations all;
    std::function<Json(size_t)> recordAt;
    if (extensionOf(path) == ".json") {
        const auto list = std::make_shared<const Json>(parsed(readFile(path, kLargestList)));
        require(list->is_array(), "this is not a JSON list of conversations; name JSON Lines with the ending .jsonl");
        all.count = list->size();
        all.placeOf = [](size_t index) { return formatted("conversation {}", index + 1); };
        recordAt = [list](size_t index) { return (*list)[index]; };
    } else {
        const TextFile lines = TextFile::ofLines(path, progress);
        all.count = lines.size();
        all.placeOf = [lines](size_t index) { return formatted("line {}", lines.lineOf(index)); };
        recordAt = [lines](size_t index) { return parsed(lines[index]); };
    }
    all.read = [recordAt](size_t index) { return conversationOf(recordAt(index)); };
    for (size_t index = 0; index < all.count; ++index) {
        progress.stopIfCancelled();
        concerning(all.placeOf(index), [&] { return all.read(index); });
    }
    if (all.count > 0) all.key = turnsKeyOf(recordAt(0));
    return all;
}

}  // namespace ql

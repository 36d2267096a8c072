#include "core/text/post_processor.h"

#include <algorithm>

namespace ql {
namespace {

using Slot = PostProcessor::Slot;
using enum Slot::Kind;

std::vector<Slot> readTemplate(const Setting& items, const Setting& specialTokens) {
    constexpr size_t kMostSlots = 1024;
    std::vector<Slot> slots;
    for (const Setting& item : items.items()) {
        if (const Setting sequence = item["Sequence"]) {
            const std::string& name = sequence["id"].string();
            require(name == "A" || (name == "B" && items.key() == "pair"), "\"{}\" cannot hold the sequence '{}'",
                    items.key(), name);
            slots.push_back({name == "A" ? First : Second, sequence["type_id"].index()});
        } else {
            const Setting token = item["SpecialToken"];
            for (const Setting& id : specialTokens[token["id"].string()]["ids"].items())
                slots.push_back({Special, token["type_id"].index(), id.index()});
        }
        if (slots.size() > kMostSlots) unsupported("a template of more than {} tokens is not supported", kMostSlots);
    }
    if (std::ranges::count(slots, First, &Slot::kind) > 1 || std::ranges::count(slots, Second, &Slot::kind) > 1)
        unsupported("a template that repeats a sequence is not supported");
    return slots;
}

/// Truncates two sequences to `room` tokens in all, longest first: shortens the longer one until both are equal, and
/// then both. If `room` is odd, the extra token goes to the longer sequence, or to the second if they were equal.
void truncate(std::span<const int64_t>& first, std::span<const int64_t>& second, size_t room, bool keepsEnds) {
    if (first.size() + second.size() <= room) return;
    auto& shorter = first.size() <= second.size() ? first : second;
    auto& longer = first.size() <= second.size() ? second : first;
    const auto cut = [&](std::span<const int64_t>& ids, size_t count) {
        ids = keepsEnds ? ids.last(count) : ids.first(count);
    };
    cut(shorter, std::min(shorter.size(), room / 2));
    cut(longer, room - shorter.size());
}

}  // namespace

PostProcessor::PostProcessor(const Setting& stage) : single_{{First}}, pair_{{First}, {Second, 1}} {
    bool hasTemplate = false;
    readSteps(stage, "processors", [&](std::string_view type, const Setting& step) {
        if (type == "ByteLevel") return;  // this step changes only offsets, which are not computed
        if (type == "TemplateProcessing") {
            single_ = readTemplate(step["single"], step["special_tokens"]);
            pair_ = readTemplate(step["pair"], step["special_tokens"]);
        } else if (type == "BertProcessing" || type == "RobertaProcessing") {
            const Slot cls{.id = step["cls"].pair().second.index()}, sep{.id = step["sep"].pair().second.index()};
            single_ = {cls, {First}, sep};
            pair_ = type == "BertProcessing" ? std::vector<Slot>{cls, {First}, sep, {Second, 1}, {Special, 1, sep.id}}
                                             : std::vector<Slot>{cls, {First}, sep, sep, {Second}, sep};
        } else {
            unsupported("this type is not supported");
        }
        if (std::exchange(hasTemplate, true)) unsupported("a second step that adds special tokens is not supported");
    });
}

Encoding PostProcessor::apply(std::span<const int64_t> first, std::optional<std::span<const int64_t>> second,
                              const EncodeOptions& options) const {
    const std::vector<Slot>& slots = second ? pair_ : single_;
    if (!second) second.emplace();
    if (options.maxTokens != 0) {
        const int64_t special = options.addsSpecialTokens ? std::ranges::count(slots, Special, &Slot::kind) : 0;
        require(options.maxTokens > 0, "a limit of tokens cannot be negative");
        require(options.maxTokens >= special, "a limit of {} leaves no room for the {} special ones",
                countText(options.maxTokens, "token"), special);
        truncate(first, *second, options.maxTokens - special, options.truncatesLeft);
    }
    Encoding encoding;
    for (const Slot& slot : slots) {
        if (slot.kind != Special) {
            const std::span<const int64_t> ids = slot.kind == First ? first : *second;
            encoding.ids.insert(encoding.ids.end(), ids.begin(), ids.end());
        } else if (options.addsSpecialTokens) {
            encoding.ids.push_back(slot.id);
        }
        encoding.typeIds.resize(encoding.ids.size(), slot.typeId);
    }
    return encoding;
}

}  // namespace ql

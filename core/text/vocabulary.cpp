#include "core/text/vocabulary.h"

#include "core/text/spelling.h"

namespace ql {

Vocabulary::Vocabulary(const Setting& vocab) {
    if (vocab.isList()) {
        for (const Setting& entry : vocab.items()) add(entry.pair().first.string(), count());
    } else {
        const std::vector<Setting> entries = vocab.members();
        concerning("vocab", [&] {
            for (const Setting& entry : entries) add(entry.key(), entry.index());
        });
    }
}

void Vocabulary::add(std::string_view token, int32_t id) {
    ids_[std::string(token)] = id;
    tokens_[id] = token;
    end_ = std::max(end_, int64_t{id} + 1);
}

std::optional<int32_t> Vocabulary::idOf(std::string_view token) const {
    const auto found = ids_.find(token);
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
}

const std::string* Vocabulary::tokenOf(int64_t id) const {
    const auto found = tokens_.find(id);
    return found == tokens_.end() ? nullptr : &found->second;
}

bool Vocabulary::appendBytes(std::string_view bytes, std::vector<int64_t>& ids) const {
    const size_t before = ids.size();
    for (const char byte : bytes) {
        const auto id = idOf(byteToken(byte));
        if (!id) {
            ids.resize(before);
            return false;
        }
        ids.push_back(*id);
    }
    return true;
}

}  // namespace ql

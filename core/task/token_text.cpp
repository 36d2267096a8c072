#include "core/task/token_text.h"

#include "core/task/side_files.h"
#include "core/text/tokenizer.h"

namespace ql {

DecodeTokens tokenDecoderOf(const Model& model) {
    const Path file = sideFile(model.path, "tokenizer.json");
    if (file.empty()) return nullptr;
    try {
        return std::bind_front(&Tokenizer::decode, Tokenizer::load(file));
    } catch (const Error&) {
        return nullptr;  // no figure depends on it, and tokens are then shown by their numbers
    }
}

}  // namespace ql

#include "core/text/subword_model.h"

namespace ql {
namespace {

/// Infers the model's type from its fields, because old files have no "type".
std::string_view impliedType(const Setting& model) {
    if (model["merges"]) return "BPE";
    if (model["vocab"].isList()) return "Unigram";
    return model["max_input_chars_per_word"] || model["continuing_subword_prefix"] ? "WordPiece" : "WordLevel";
}

}  // namespace

SubwordModel readSubwordModel(const Setting& model, const Vocabulary& vocabulary) {
    const std::string type = model["type"].stringOr(impliedType(model));
    return concerning(formatted("model: {}", type), [&] {
        if (type == "WordPiece") return readWordPiece(model, vocabulary);
        if (type == "BPE") return readBpe(model, vocabulary);
        if (type == "Unigram") return readUnigram(model, vocabulary);
        unsupported("this type is not supported");
    });
}

}  // namespace ql

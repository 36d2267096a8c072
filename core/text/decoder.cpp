#include "core/text/decoder.h"

#include "core/text/pattern.h"
#include "core/text/spelling.h"
#include "core/text/unicode.h"

namespace ql {
namespace {

using Step = Decoder::Step;
using Tokens = Decoder::Tokens;

void fuse(Tokens& tokens) { tokens = {joinText(tokens, "")}; }

void decodeByteLevel(Tokens& tokens) {
    std::string bytes;
    for (const std::string& token : tokens) bytes += fromByteLevel(token).value_or(token);
    tokens = {repairedUtf8(bytes)};
}

/// Decodes each run of byte tokens such as <0x0A>. A run that is not valid UTF-8 as a whole gives U+FFFD for each byte.
void decodeByteTokens(Tokens& tokens) {
    Tokens out;
    std::string run;
    const auto flush = [&] {
        if (validUtf8Length(run) < run.size()) {
            out.insert(out.end(), run.size(), "\uFFFD");
        } else if (!run.empty()) {
            out.push_back(run);
        }
        run.clear();
    };
    for (std::string& token : tokens) {
        if (const auto byte = byteInToken(token)) {
            run += static_cast<char>(*byte);
        } else {
            flush();
            out.push_back(std::move(token));
        }
    }
    flush();
    tokens = std::move(out);
}

/// Undoes the spaces that English tokenization puts before punctuation and contractions.
void cleanUp(std::string& token) {
    constexpr std::pair<std::string_view, std::string_view> kRules[] = {
        {" .", "."},   {" ?", "?"},           {" !", "!"},   {" ,", ","},     {" ' ", "'"},   {" n't", "n't"},
        {" 'm", "'m"}, {" do not", " don't"}, {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    for (const auto& [from, to] : kRules)
        if (token.find(from) != std::string::npos) token = Pattern::literal(from).replaceIn(token, to);
}

Step readWordPiece(const Setting& step) {
    return [prefix = step["prefix"].stringOr("##"), cleans = step["cleanup"].flagOr(true)](Tokens& tokens) {
        for (std::string& token : tokens) {
            if (&token != tokens.data())
                token = token.starts_with(prefix) ? token.substr(prefix.size()) : formatted(" {}", token);
            if (cleans) cleanUp(token);
        }
    };
}

Step readMetaspace(const Setting& step) {
    const Metaspace meta(step);
    return [mark = Pattern::literal(meta.replacement),
            prepends = meta.prepend != Metaspace::Prepend::Never](Tokens& tokens) {
        for (std::string& token : tokens) token = mark.replaceIn(token, prepends && &token == tokens.data() ? "" : " ");
    };
}

Step readEndOfWord(const Setting& step) {
    return [suffix = Pattern::literal(step["suffix"].string())](Tokens& tokens) {
        for (std::string& token : tokens) token = suffix.replaceIn(token, &token == &tokens.back() ? "" : " ");
    };
}

Step readStrip(const Setting& step) {
    return [content = step["content"].character(), start = step["start"].index(),
            stop = step["stop"].index()](Tokens& tokens) {
        for (std::string& token : tokens) {
            std::string_view kept = token;
            for (int32_t i = 0; i < start && kept.starts_with(content); ++i) kept.remove_prefix(content.size());
            for (int32_t i = 0; i < stop && kept.ends_with(content); ++i) kept.remove_suffix(content.size());
            token = std::string(kept);
        }
    };
}

Step readReplace(const Setting& step) {
    return [pattern = Pattern::read(step["pattern"]), content = step["content"].shortString()](Tokens& tokens) {
        for (std::string& token : tokens) token = pattern.replaceIn(token, content);
    };
}

Step readStep(std::string_view type, const Setting& step) {
    if (type == "ByteLevel") return decodeByteLevel;
    if (type == "ByteFallback") return decodeByteTokens;
    if (type == "Fuse") return fuse;
    if (type == "WordPiece") return readWordPiece(step);
    if (type == "Metaspace") return readMetaspace(step);
    if (type == "BPEDecoder") return readEndOfWord(step);
    if (type == "Strip") return readStrip(step);
    if (type == "Replace") return readReplace(step);
    unsupported("this type is not supported");
}

size_t bytesIn(const Tokens& tokens) {
    size_t size = 0;
    for (const std::string& token : tokens) size += token.size();
    return size;
}

}  // namespace

Decoder::Decoder(const Setting& stage) {
    if (!stage) steps_.emplace_back([](Tokens& tokens) { tokens = {joinText(tokens, " ")}; });
    readSteps(stage, "decoders",
              [&](std::string_view type, const Setting& step) { steps_.push_back(readStep(type, step)); });
}

std::string Decoder::apply(Tokens tokens) const {
    const size_t original = bytesIn(tokens) + tokens.size();
    for (const Step& step : steps_) {
        step(tokens);
        limitGrowth(original, bytesIn(tokens));
    }
    return joinText(tokens, "");
}

}  // namespace ql

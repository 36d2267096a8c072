#include "core/capture/own_text.h"

#include <cmath>
#include <random>

#include "core/model/summary.h"
#include "core/task/chat_template.h"
#include "core/task/decoding.h"
#include "core/task/side_files.h"
#include "core/task/text_rules.h"
#include "core/task/token_feed.h"
#include "kernels/rows.h"

namespace ql {
namespace {

constexpr int64_t kTokensInText = 256;
constexpr int64_t kBatch = 16;

/// The tokens that the model's texts start with.
struct Openings {
    Openings(const Model& model, const TextSettings& settings, const std::optional<std::string>& python,
             const Progress& progress) {
        if (settings.tokenizer.empty() && sideFile(model.path, "tokenizer.json").empty()) return;
        const Tokenizer tokenizer = Tokenizer::load(tokenizerFileFor(model, settings));
        plain = sharedStart(tokenizer.encode("a").ids, tokenizer.encode("1").ids);
        if (!python || chatTemplateFileOf(model, settings).empty()) return;
        try {
            const ChatTemplate form(model, settings, tokenizer, *python);
            chat = sharedStart(form.encodePrompt("a", progress).ids, form.encodePrompt("1", progress).ids);
        } catch (const Error& error) {
            if (error.kind() == ErrorKind::Cancelled) throw;
            progress.warn(formatted("the model writes its samples without its chat template: {}", error.what()));
        }
    }

    static Shape sharedStart(const Shape& a, const Shape& b) { return {a.begin(), std::ranges::mismatch(a, b).in1}; }

    Shape plain;  // what the tokenizer puts before any text
    Shape chat;   // what the template puts before a user's first message; empty without a template
};

double uniform(std::mt19937& generator) { return std::ldexp(static_cast<double>(generator()), -32); }

int64_t drawToken(std::span<const float> shares, std::mt19937& generator) {
    double left = uniform(generator);
    for (int64_t token = 0; token < std::ssize(shares); ++token) {
        left -= shares[token];
        if (left < 0) return token;
    }
    require(!std::isnan(left), "the source model's logits are NaN");
    return std::ranges::max_element(shares) - shares.begin();
}

/// Extends equally long texts to `length` tokens.
void continueTexts(const Model& model, const RunModel& run, std::vector<Shape>& texts, int64_t length,
                   std::mt19937& generator) {
    const Roles roles(model);
    for (DecodingState state = DecodingState::ofBatch(model, roles, run, texts); std::ssize(texts[0]) < length;) {
        const Tensor logits = state.predict();
        const Tensor shares = softmaxRows(logits, logits.dim(2), false);
        // The logits may be padded beyond the table of embeddings.
        const int64_t known = std::min(logits.dim(2), roles.vocabulary);
        for (size_t row = 0; row < texts.size(); ++row)
            state.append(texts[row].emplace_back(
                drawToken(shares.span<const float>().subspan(row * logits.dim(2), known), generator)));
    }
}

}  // namespace

bool canWriteText(const Model& model) {
    const Roles roles(model);
    if (!roles.logits || !roles.find(Role::Tokens) || !keepsCache(roles) || roles.vocabulary == 0) return false;
    const std::vector<TensorId> inputs = model.inputs();
    for (size_t i = 0; i < inputs.size(); ++i)
        if (roles.inputs[i] == Role::Other || roles.inputs[i] == Role::Embeddings ||
            roles.inputs[i] == Role::UsesCache || !growsWithText(model[inputs[i]], roles.inputs[i]))
            return false;
    return true;
}

int64_t usualOwnTokens(const Model& model) {
    constexpr double kMacsToSpend = 3.6e12;
    constexpr double kLeast = 4096;
    constexpr double kMost = 24576;
    return static_cast<int64_t>(std::clamp(kMacsToSpend / static_cast<double>(parameterCount(model)), kLeast, kMost));
}

Samples writeOwnText(const ModelPtr& model, const TextSettings& settings, const std::optional<std::string>& python,
                     int64_t tokens, const Engine& engine, const Progress& progress) {
    constexpr double kCommonShare = 0.1;  // most vocabularies start with their common tokens
    const Roles roles(*model);
    const size_t slot = roles.find(Role::Tokens).value_or(0);
    const ValueType& type = (*model)[model->inputs()[slot]].type;
    const int64_t batch = type.rank() == 2 && type.sizes()[0] == 1 ? 1 : kBatch;
    const int64_t count = ceilDiv(tokens, kTokensInText * batch) * batch;
    const int64_t context = contextLengthOf(*model) > 0 ? contextLengthOf(*model) : kMaxElements;
    const Openings openings(*model, settings, python, progress);
    Session session(*model, engine);
    const RunModel run = [&](const Feed& feed) { return session.run(feed, {}, progress); };
    std::mt19937 generator;  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same input must give the same bytes
    const auto all = std::make_shared<std::vector<Shape>>();
    while (std::ssize(*all) < count) {
        progress.report("Writing samples", all->size(), count);
        const bool isChat =
            !openings.chat.empty() && std::ssize(openings.chat) < context && std::ssize(*all) < count / 2;
        std::vector<Shape> texts(batch, isChat ? openings.chat : openings.plain);
        const int64_t length = std::min(std::ssize(texts[0]) + kTokensInText, context);
        for (Shape& text : texts)
            if (!isChat)
                text.push_back(
                    static_cast<int64_t>(uniform(generator) * kCommonShare * static_cast<double>(roles.vocabulary)));
        continueTexts(*model, run, texts, length, generator);
        all->insert(all->end(), texts.begin(), texts.end());
    }
    return {.count = all->size(),
            .read =
                [=](size_t index) {
                    Feed feed(roles.inputs.size());
                    feed[slot] = Tensor::of((*all)[index], {1, std::ssize((*all)[index])}).to(type.element);
                    return completeFeed(*model, roles, std::move(feed));
                },
            .describe = [](size_t index) { return formatted("the model's own text {}", index); },
            .isOwnText = true};
}

}  // namespace ql

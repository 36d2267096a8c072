#include "core/samples/text_samples.h"

#include "core/samples/conversations.h"
#include "core/samples/running_tokens.h"
#include "core/samples/sentences.h"
#include "core/task/chat_template.h"
#include "core/task/side_files.h"
#include "core/task/text_rules.h"
#include "core/task/token_feed.h"

namespace ql {
namespace {

using Encoder = std::function<Encoding(size_t index)>;

void appendPadded(Shape& all, Shape row, int64_t length, int64_t filler, const TextRules& rules) {
    row.insert(rules.padsLeft ? row.begin() : row.end(), length - row.size(), filler);
    all.insert(all.end(), row.begin(), row.end());
}

/// Makes a feed from a batch of encoded texts. Rows are padded to `length`, or to the longest row if that is longer.
Feed feedOf(const Model& model, const Roles& roles, const std::vector<Encoding>& rows, int64_t length,
            const TextRules& rules) {
    for (const Encoding& row : rows) length = std::max(length, std::ssize(row.ids));
    const std::optional<size_t> maskInput = roles.find(Role::Mask);
    Shape ids;
    Shape types;
    Shape mask;
    for (const auto& [row, typeIds] : rows) {
        require(!row.empty(), "the tokenizer makes no token of it");
        require(maskInput || rules.showsPadding || std::ssize(row) == length,
                "it would need padding, but the model takes no attention mask; use --window, or a batch of 1");
        require(roles.vocabulary == 0 || std::ranges::max(row) < roles.vocabulary,
                "token {} is not among the model's {}, so the tokenizer is another model's", std::ranges::max(row),
                roles.vocabulary);
        appendPadded(ids, row, length, rules.padding, rules);
        appendPadded(mask, Shape(row.size(), 1), length, rules.showsPadding && rules.padsToLimit ? 1 : 0, rules);
        appendPadded(types, typeIds.empty() ? Shape(row.size()) : typeIds, length, 0, rules);
    }
    const Shape shape{std::ssize(rows), length};
    Feed feed(roles.inputs.size());
    feed[roles.find(Role::Tokens).value_or(0)] = Tensor::of(ids, shape);
    if (maskInput && std::ranges::count(mask, 0) > 0) feed[*maskInput] = Tensor::of(mask, shape);
    if (const std::optional<size_t> input = roles.find(Role::TokenTypes)) feed[*input] = Tensor::of(types, shape);
    return completeFeed(model, roles, feed);
}

/// Returns the number of tokens at which a sample is truncated, or 0 for no limit. It is the user's limit, or else the
/// smaller of the side files' limit and `fixedLength`. `fixedLength` is the input's length, or negative if dynamic.
int64_t mostTokens(const Model& model, const TextRules& rules, int64_t fixedLength, const TextSettings& settings) {
    const int64_t context = fixedLength > 0 ? fixedLength : contextLengthOf(model);
    require(context == 0 || std::max(settings.window, settings.maxTokens) <= context,
            "{}{} is longer than the model's {}", settings.window > context ? "a window of " : "a limit of ",
            std::max(settings.window, settings.maxTokens), countText(context, "token"));
    if (settings.maxTokens > 0) return settings.maxTokens;
    return fixedLength > 0 && (rules.limit == 0 || rules.limit > fixedLength) ? fixedLength : rules.limit;
}

/// The special tokens that go before and after a text.
struct EnclosingTokens {
    Shape opening, closing;
};

EnclosingTokens enclosingTokensOf(const Tokenizer& tokenizer, const TextRules& rules) {
    const Shape marked = tokenizer.encode("a").ids;
    const auto found = std::ranges::search(marked, tokenizer.encode("a", {.addsSpecialTokens = false}).ids);
    EnclosingTokens enclosing{{marked.begin(), found.begin()}, {found.end(), marked.end()}};
    if (enclosing.opening.empty() && rules.start) enclosing.opening = {*rules.start};
    return enclosing;
}

/// Tokenizes the whole text, cuts it into windows, and returns the function that gives a window's tokens. Also sets the
/// count, names and exhibits of `raw`. The model sees each window as a separate text, so each gets the special tokens:
/// many models fail without BOS.
Encoder windowsOf(const Model& model, const Tokenizer& tokenizer, const TextRules& rules, const SampleOptions& options,
                  RawSamples& raw, const Progress& progress) {
    const EnclosingTokens enclosing = enclosingTokensOf(tokenizer, rules);
    const int64_t special = std::ssize(enclosing.opening) + std::ssize(enclosing.closing);
    const int64_t window =
        options.preparation.text.window - special;  // tokens of the text per window, without special ones
    require(window > 0, "a window of {} leaves no room beside the {}", options.preparation.text.window,
            countText(special, "special token"));
    const int64_t enough = options.maxSamples == 0 && options.labels.empty() ? options.limit : 0;
    const auto tokens = std::make_shared<RunningTokens>(tokenizer);
    readRunningText(
        model, options,
        [&](std::string_view words) {
            tokens->append(words);
            return enough == 0 ||
                   tokens->size() / window / (raw.fixedBatch > 0 ? raw.fixedBatch : options.batch) < enough;
        },
        progress);
    tokens->finish();
    require(tokens->size() >= window, "its {} do not fill a window of {}", countText(tokens->size(), "token"),
            options.preparation.text.window);
    raw.count = tokens->size() / window;
    raw.describe = [source = options.source](size_t index) { return formatted("{}, window {}", source, index + 1); };
    const Encoder encode = [=](size_t index) {
        Shape ids = tokens->read(static_cast<int64_t>(index) * window, window);
        ids.insert(ids.begin(), enclosing.opening.begin(), enclosing.opening.end());
        ids.insert(ids.end(), enclosing.closing.begin(), enclosing.closing.end());
        return Encoding{ids};
    };
    raw.show = [=](size_t index) { return SampleView{tokenizer.decode(encode(index).ids)}; };
    return encode;
}

/// Returns the function that tokenizes one line or table row. Also sets the count, labels, names and exhibits of `raw`.
Encoder linesOf(const Model& model, const Tokenizer& tokenizer, EncodeOptions truncation, const SampleOptions& options,
                RawSamples& raw, const Progress& progress) {
    Sentences sentences = sentencesOf(model, options, progress);
    raw.count = sentences.count;
    raw.labels = std::move(sentences.labels);
    raw.describe = [source = options.source, placeOf = sentences.placeOf](size_t index) {
        return formatted("{}, {}", source, placeOf(index));
    };
    raw.show = [read = sentences.read](size_t index) { return SampleView{joinText(read(index), "\n")}; };
    return [tokenizer, truncation, read = sentences.read](size_t index) {
        const std::vector<std::string> texts = read(index);
        return texts.size() == 2 ? tokenizer.encodePair(texts[0], texts[1], truncation)
                                 : tokenizer.encode(texts[0], truncation);
    };
}

/// Like linesOf(), for conversations. `length` is the length that feeds are padded to, as in feedOf(). A long
/// conversation loses its end, since its template's opening must stay.
Encoder chatsOf(const Model& model, const Tokenizer& tokenizer, const TextRules& rules, int64_t length,
                const SampleOptions& options, RawSamples& raw, const Progress& progress) {
    const Conversations all = openConversations(options.source, progress);
    require(options.preparation.text.window == 0, "each conversation is a sample, so leave out --window");
    const ChatTemplate chat = concerning(formatted("its \"{}\" are turns of a chat", all.key), [&] {
        return ChatTemplate(model, options.preparation.text, tokenizer, options.python);
    });
    const auto encode = [chat, read = all.read, most = raw.maxTokens](size_t index) {
        EncodedChat encoded = chat.encode(read(index));
        if (most > 0 && std::ssize(encoded.ids) > most)
            for (Shape* values : {&encoded.ids, &encoded.predictsReply}) values->resize(most);
        return encoded;
    };
    raw.count = all.count;
    raw.describe = [source = options.source, placeOf = all.placeOf](size_t index) {
        return formatted("{}, {}", source, placeOf(index));
    };
    raw.show = [read = all.read](size_t index) {
        const nlohmann::ordered_json turns = read(index).at("messages");
        std::vector<std::string> lines;
        for (const auto& turn : turns)
            if (const auto content = turn.value("content", nlohmann::ordered_json());
                content.is_string() && turn["role"] != "system")
                lines.push_back(formatted("{}: {}", turn["role"].get<std::string>(), content.get<std::string>()));
        return SampleView{joinText(lines, "\n")};
    };
    raw.annotate = [encode, rules, length](std::span<const size_t> samples) {
        std::vector<Shape> rows;
        int64_t longest = length;
        for (const size_t sample : samples)
            longest = std::max(longest, std::ssize(rows.emplace_back(encode(sample).predictsReply)));
        Shape flags;
        for (const Shape& row : rows) appendPadded(flags, row, longest, 0, rules);
        return Annotations{Tensor::of(flags, {std::ssize(rows), longest})};
    };
    return [encode](size_t index) { return Encoding{encode(index).ids}; };
}

}  // namespace

RawSamples textSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    fileSize(options.source);  // throws if the file is missing, which is the likelier fault
    const Roles roles(*model);
    const std::vector<TensorId> inputs = model->inputs();
    const std::optional<size_t> tokens = roles.find(Role::Tokens);
    require(tokens.has_value(), "the model takes no tokens, so it cannot read text");
    for (size_t i = 0; i < inputs.size(); ++i)
        require(roles.inputs[i] != Role::Other && roles.inputs[i] != Role::Embeddings,
                "input '{}' cannot be made from text; give the samples as arrays", (*model)[inputs[i]].name);
    Shape fixed = (*model)[inputs[tokens.value_or(0)]].type.sizes();
    fixed.resize(2, -1);
    const Path file = tokenizerFileFor(*model, options.preparation.text);
    const Tokenizer tokenizer = Tokenizer::load(file);
    const TextRules rules = textRulesOf(*model, tokenizer, file);
    const int64_t most = mostTokens(*model, rules, fixed[1], options.preparation.text);
    const int64_t length = fixed[1] <= 0 && rules.padsToLimit ? most : fixed[1];
    RawSamples raw{.fixedBatch = std::max<int64_t>(fixed[0], 0),
                   .files = FileList::of(options.source),
                   .decode = [tokenizer](std::span<const int64_t> ids) { return tokenizer.decode(ids); }};
    raw.maxTokens = most;
    const bool areChats = options.preparation.text.columns.empty() && holdsConversations(options.source);
    const Encoder encode = areChats ? chatsOf(*model, tokenizer, rules, length, options, raw, progress)
                           : options.preparation.text.window > 0
                               ? windowsOf(*model, tokenizer, rules, options, raw, progress)
                               : linesOf(*model, tokenizer, {.maxTokens = most, .truncatesLeft = rules.truncatesLeft},
                                         options, raw, progress);
    raw.feedOf = [=](std::span<const size_t> samples) {
        std::vector<Encoding> rows(samples.size());
        std::ranges::transform(samples, rows.begin(), encode);
        return feedOf(*model, roles, rows, length, rules);
    };
    raw.show = [=, words = raw.show](size_t index) {
        SampleView exhibit = words(index);
        for (const int64_t id : encode(index).ids) exhibit.tokens.push_back(tokenizer.decode({&id, 1}));
        return exhibit;
    };
    return raw;
}

}  // namespace ql

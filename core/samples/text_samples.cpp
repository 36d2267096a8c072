#include "core/samples/text_samples.h"

#include <format>

#include "core/samples/running_tokens.h"
#include "core/samples/sentences.h"
#include "core/samples/side_files.h"
#include "core/samples/token_feed.h"

namespace ql {
namespace {

using Encoder = std::function<Encoding(size_t index)>;

/// Padded on the right, to `length` or else to the longest.
Feed feedOf(const Model& model, const Roles& roles, const std::vector<Encoding>& rows, int64_t length,
            int64_t padding) {
    for (const Encoding& row : rows) length = std::max(length, std::ssize(row.ids));
    const std::optional<size_t> maskInput = roles.find(Role::Mask);
    Shape ids;
    Shape types;
    Shape mask;
    for (const auto& [row, typeIds] : rows) {
        require(!row.empty(), "the tokenizer makes no token of it");
        require(maskInput || std::ssize(row) == length,
                "it would need padding, but the model takes no attention mask; use --window, or a batch of 1");
        require(roles.vocabulary == 0 || std::ranges::max(row) < roles.vocabulary,
                "token {} is not among the model's {}, so the tokenizer is another model's", std::ranges::max(row),
                roles.vocabulary);
        ids.insert(ids.end(), row.begin(), row.end());
        mask.resize(ids.size(), 1);
        ids.resize(ids.size() + length - row.size(), padding);
        mask.resize(ids.size(), 0);
        types.insert(types.end(), typeIds.begin(), typeIds.end());
        types.resize(ids.size(), 0);
    }
    const Shape shape{std::ssize(rows), length};
    Feed feed(roles.inputs.size());
    feed[roles.find(Role::Tokens).value_or(0)] = Tensor::of(ids, shape);
    if (maskInput && std::ranges::count(mask, 0) > 0) feed[*maskInput] = Tensor::of(mask, shape);
    if (const std::optional<size_t> input = roles.find(Role::TokenTypes)) feed[*input] = Tensor::of(types, shape);
    return completeFeed(model, roles, feed);
}

/// The user's limit; or else the least of the model's and the tokenizer's.
int64_t mostTokens(const Model& model, const Tokenizer& tokenizer, int64_t context, const TextSettings& settings) {
    require(context == 0 || std::max(settings.window, settings.maxTokens) <= context,
            "{}{} is longer than the model's {}", settings.window > context ? "a window of " : "a limit of ",
            std::max(settings.window, settings.maxTokens), countText(context, "token"));
    if (settings.maxTokens > 0) return settings.maxTokens;
    Shape limits = configuredNumbers(model, "tokenizer_config.json", {"/model_max_length"});
    limits.insert(limits.end(), {context, tokenizer.maxTokens()});
    std::erase_if(limits, [](int64_t limit) { return limit <= 0; });
    return limits.empty() ? 0 : std::ranges::min(limits);
}

int64_t paddingOf(const Model& model, const Tokenizer& tokenizer) {
    for (const char* token : {"[PAD]", "<pad>"})
        if (const std::optional<int64_t> id = tokenizer.idOf(token)) return *id;
    const Shape given = configuredNumbers(model, "config.json", {"/pad_token_id"});  // a classifier may look for it
    return !given.empty() && given[0] >= 0 && given[0] < tokenizer.size() ? given[0] : 0;
}

Encoder windowsOf(const Model& model, const Tokenizer& tokenizer, const SampleOptions& options, RawSamples& raw,
                  const Progress& progress) {
    const int64_t window = options.text.window;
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
    require(tokens->size() >= window, "its {} do not fill a window of {}", countText(tokens->size(), "token"), window);
    raw.count = tokens->size() / window;
    raw.describe = [source = options.source](size_t index) { return std::format("{}, window {}", source, index + 1); };
    const Encoder encode = [=](size_t index) {
        return Encoding{tokens->read(static_cast<int64_t>(index) * window, window)};
    };
    raw.show = [=](size_t index) { return Exhibit{tokenizer.decode(encode(index).ids)}; };
    return encode;
}

Encoder linesOf(const Model& model, const Tokenizer& tokenizer, int64_t most, const SampleOptions& options,
                RawSamples& raw, const Progress& progress) {
    Sentences sentences = sentencesOf(model, options, progress);
    raw.count = sentences.count;
    raw.labels = std::move(sentences.labels);
    raw.describe = [source = options.source, placeOf = sentences.placeOf](size_t index) {
        return std::format("{}, {}", source, placeOf(index));
    };
    raw.show = [read = sentences.read](size_t index) { return Exhibit{joinText(read(index), "\n")}; };
    return [tokenizer, most, read = sentences.read](size_t index) {
        const std::vector<std::string> texts = read(index);
        return texts.size() == 2 ? tokenizer.encodePair(texts[0], texts[1], {.maxTokens = most})
                                 : tokenizer.encode(texts[0], {.maxTokens = most});
    };
}

}  // namespace

Path tokenizerFileFor(const Model& model, const TextSettings& settings) {
    Path path = settings.tokenizer.empty() ? sideFile(model.path, "tokenizer.json") : Path(settings.tokenizer);
    require(!path.empty(),
            "text needs a tokenizer.json, and there is none beside the model or one folder up; give --tokenizer");
    return path;
}

int64_t contextLengthOf(const Model& model) {
    const Shape given = configuredNumbers(model, "config.json", {"/max_position_embeddings", "/n_positions"});
    return given.empty() ? 0 : std::max<int64_t>(given[0], 0);
}

RawSamples textSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    fileSize(options.source);  // a missing file is the likelier fault, and is named first
    const Roles roles(*model);
    const std::vector<TensorId> inputs = model->inputs();
    const std::optional<size_t> tokens = roles.find(Role::Tokens);
    require(tokens.has_value(), "the model takes no tokens, so it cannot read text");
    for (size_t i = 0; i < inputs.size(); ++i)
        require(roles.inputs[i] != Role::Other, "input '{}' cannot be made from text; give the samples as arrays",
                (*model)[inputs[i]].name);
    Shape fixed = (*model)[inputs[tokens.value_or(0)]].type.sizes();
    fixed.resize(2, -1);
    const Path file = tokenizerFileFor(*model, options.text);
    const Tokenizer tokenizer = Tokenizer::load(file);
    const int64_t most = mostTokens(*model, tokenizer, fixed[1] > 0 ? fixed[1] : contextLengthOf(*model), options.text);
    RawSamples raw{.fixedBatch = std::max<int64_t>(fixed[0], 0),
                   .files = FileList::of(options.source),
                   .decode = [tokenizer](std::span<const int64_t> ids) { return tokenizer.decode(ids); }};
    const Encoder encode = options.text.window > 0 ? windowsOf(*model, tokenizer, options, raw, progress)
                                                   : linesOf(*model, tokenizer, most, options, raw, progress);
    raw.feedOf = [=, padding = paddingOf(*model, tokenizer)](std::span<const size_t> samples) {
        std::vector<Encoding> rows(samples.size());
        std::ranges::transform(samples, rows.begin(), encode);
        return feedOf(*model, roles, rows, fixed[1], padding);
    };
    raw.show = [=, words = raw.show](size_t index) {
        Exhibit exhibit = words(index);
        for (const int64_t id : encode(index).ids) exhibit.tokens.push_back(tokenizer.decode({&id, 1}));
        return exhibit;
    };
    return raw;
}

}  // namespace ql

#include "core/samples/text_samples.h"

#include "core/samples/token_feed.h"

namespace ql {
namespace {

struct Sentences {
    int64_t count;
    std::function<std::vector<int64_t>(int64_t index)> tokensOf;
    std::function<std::string(int64_t index)> describe;
};

std::string withoutMarks(std::string words) {
    if (words.starts_with("\xEF\xBB\xBF")) words.erase(0, 3);
    std::erase(words, '\r');
    return words;
}

Sentences windowsOf(const Path& path, const Tokenizer& tokenizer, int64_t window) {
    const auto ids = std::make_shared<const Shape>(tokenizer.encode(withoutMarks(readFile(path))).ids);
    require(std::ssize(*ids) >= window, "its ", countText(std::ssize(*ids), "token"), " do not fill a window of ",
            window);
    return {std::ssize(*ids) / window,
            [=](int64_t index) { return Shape(ids->begin() + index * window, ids->begin() + (index + 1) * window); },
            [=](int64_t index) { return text(path.string(), ", window ", index + 1); }};
}

Sentences linesOf(const Path& path, const Tokenizer& tokenizer, int64_t mostTokens) {
    struct Line {
        size_t number, start, length;
    };
    const auto whole = std::make_shared<const std::string>(withoutMarks(readFile(path)));
    const auto lines = std::make_shared<std::vector<Line>>();
    for (size_t number = 1, start = 0, end = 0; start < whole->size(); ++number, start = end + 1) {
        end = std::min(whole->find('\n', start), whole->size());
        if (whole->find_first_not_of(" \t", start) < end) lines->push_back({number, start, end - start});
    }
    const auto tokensOf = [=](int64_t index) {
        const Line& line = (*lines)[index];
        return tokenizer.encode(std::string_view(*whole).substr(line.start, line.length), {.maxTokens = mostTokens})
            .ids;
    };
    return {std::ssize(*lines), tokensOf,
            [=](int64_t index) { return text(path.string(), ", line ", (*lines)[index].number); }};
}

/// Padded on the right, to `length` or else to the longest.
Feed feedOf(const Model& model, const Roles& roles, const std::vector<Shape>& rows, int64_t length, int64_t padding) {
    for (const Shape& row : rows) length = std::max(length, std::ssize(row));
    const std::optional<size_t> maskInput = roles.find(Role::Mask);
    Shape ids;
    Shape mask;
    for (const Shape& row : rows) {
        require(!row.empty(), "the tokenizer makes no token of it");
        require(maskInput || std::ssize(row) == length,
                "it would need padding, but the model takes no attention mask; use --window, or a batch of 1");
        require(roles.vocabulary == 0 || std::ranges::max(row) < roles.vocabulary, "token ", std::ranges::max(row),
                " is not among the model's ", roles.vocabulary, ", so the tokenizer is another model's");
        ids.insert(ids.end(), row.begin(), row.end());
        mask.resize(ids.size(), 1);
        ids.resize(ids.size() + length - row.size(), padding);
        mask.resize(ids.size(), 0);
    }
    Feed feed(roles.inputs.size());
    feed[roles.find(Role::Tokens).value_or(0)] = Tensor::of(ids, {std::ssize(rows), length});
    if (maskInput && std::ranges::count(mask, 0) > 0) feed[*maskInput] = Tensor::of(mask, {std::ssize(rows), length});
    return completeFeed(model, roles, feed);
}

}  // namespace

Path tokenizerFileFor(const Model& model, const TextSettings& settings) {
    Path path = settings.tokenizer.empty() ? sideFile(model, "tokenizer.json") : Path(settings.tokenizer);
    require(!path.empty(),
            "text needs a tokenizer.json, and there is none beside the model or one folder up; give --tokenizer");
    return path;
}

int64_t contextLengthOf(const Model& model) {
    const Shape given = configuredNumbers(model, "config.json", {"/max_position_embeddings", "/n_positions"});
    return given.empty() ? 0 : std::max<int64_t>(given[0], 0);
}

Samples textSamples(const ModelPtr& model, const SampleOptions& options, const Progress& progress) {
    fileSize(options.source);  // a missing file is the likelier fault, and is named first
    const Roles roles(*model);
    const std::vector<TensorId> inputs = model->inputs();
    const std::optional<size_t> tokens = roles.find(Role::Tokens);
    require(tokens.has_value(), "the model takes no tokens, so it cannot read text");
    for (size_t i = 0; i < inputs.size(); ++i)
        require(roles.inputs[i] != Role::Other, "input '", (*model)[inputs[i]].name,
                "' cannot be made from text; give the samples as arrays");
    Shape fixed = (*model)[inputs[tokens.value_or(0)]].type.sizes();
    fixed.resize(2, -1);
    const Path file = tokenizerFileFor(*model, options.text);
    const Tokenizer tokenizer = Tokenizer::load(file);
    const int64_t context = fixed[1] > 0 ? fixed[1] : contextLengthOf(*model);
    require(context == 0 || options.text.window <= context, "a window of ", options.text.window,
            " is longer than the model's ", countText(context, "token"));
    const int64_t most = context > 0 && tokenizer.maxTokens() > 0 ? std::min(context, tokenizer.maxTokens())
                                                                  : std::max(context, tokenizer.maxTokens());
    const Sentences sentences = options.text.window > 0 ? windowsOf(options.source, tokenizer, options.text.window)
                                                        : linesOf(options.source, tokenizer, most);
    const int64_t batch = fixed[0] > 0 ? fixed[0] : options.batch;
    const int64_t count = batchesOf(sentences.count, batch, fixed[0] > 0, progress);
    const int64_t padding = tokenizer.idOf("[PAD]").value_or(tokenizer.idOf("<pad>").value_or(0));
    const auto read = [=](size_t index) {
        std::vector<Shape> rows;
        for (int64_t row = static_cast<int64_t>(index) * batch; row < sentences.count && std::ssize(rows) < batch;
             ++row)
            rows.push_back(sentences.tokensOf(row));
        return feedOf(*model, roles, rows, fixed[1], padding);
    };
    return {.count = static_cast<size_t>(count),
            .read = read,
            .describe = [=](size_t index) { return sentences.describe(static_cast<int64_t>(index) * batch); },
            .files = {options.source},
            .spareRows = static_cast<size_t>(std::max<int64_t>(sentences.count - count * batch, 0))};
}

}  // namespace ql

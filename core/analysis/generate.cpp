#include "core/analysis/generate.h"

#include <cmath>
#include <numeric>

#include "core/engine/ort.h"
#include "core/metrics/score.h"
#include "core/model/labels.h"
#include "core/task/chat_template.h"
#include "core/task/decoding.h"
#include "core/task/side_files.h"
#include "core/task/text_rules.h"
#include "core/task/token_feed.h"
#include "kernels/divergence.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Tokenizes the prompt, turns generated tokens into text, and decides when a continuation has ended.
class TextCodec {
public:
    TextCodec(const ModelPair& models, const GenerateOptions& options)
        : tokenizer_(Tokenizer::load(tokenizerFileFor(*models.decoder, options.text))),
          endTokens_(endTokensOf(*models.decoder)),
          mostTokens_(options.tokens) {
        const Model& model = *models.decoder;
        prompt_ = options.isChat
                      ? ChatTemplate(model, options.text, tokenizer_, options.python).encodePrompt(options.prompt).ids
                      : concerning("the prompt", [&] { return tokenizer_.encode(options.prompt).ids; });
        promptText_ = options.isChat ? tokenizer_.decode(prompt_) : options.prompt;
        opening_ = models.encoder ? Seq2Seq(models, {.text = options.text}).opening() : prompt_;
        if (models.encoder) promptText_ += "\n";
    }

    const Shape& prompt() const { return prompt_; }
    /// The tokens that the decoder starts from.
    const Shape& opening() const { return opening_; }
    const std::string& promptText() const { return promptText_; }

    bool hasEnded(const Continuation& text) const {
        if (text.tokens.empty()) return false;
        const int64_t last = text.tokens.back();
        return std::ssize(text.tokens) >= mostTokens_ ||
               (endTokens_.empty() ? tokenizer_.isSpecial(last) : std::ranges::count(endTokens_, last) > 0);
    }

    /// Appends a token and its text. The token is decoded together with the prompt and all earlier tokens, because the
    /// space before a word may depend on what precedes it.
    void append(Continuation& text, int64_t token) const {
        constexpr std::string_view kReplacementCharacter = "\xEF\xBF\xBD";  // U+FFFD: an incomplete character
        text.tokens.push_back(token);
        Shape all = opening_;
        all.insert(all.end(), text.tokens.begin(), text.tokens.end());
        const std::string before = tokenizer_.decode(opening_) + text.text();
        const std::string now = tokenizer_.decode(all);
        const bool isIncomplete = now.ends_with(kReplacementCharacter) && !hasEnded(text);
        text.pieces.emplace_back(isIncomplete ? now.end() : std::ranges::mismatch(now, before).in1, now.end());
    }

private:
    Tokenizer tokenizer_;
    Shape prompt_, opening_, endTokens_;
    std::string promptText_;
    int64_t mostTokens_;
};

Feed feedOf(const Model& encoder, const Shape& prompt) {
    const Roles roles(encoder);
    const RunModel unused;
    return DecodingState(encoder, roles, unused, prompt).nextFeed();
}

/// Returns the quantized model's most likely token. Throws if either model's logits are NaN.
int64_t bestTokenOf(const RowDivergence& row) {
    require(!std::isnan(row.kl), "the source model's logits are NaN");
    if (row.best < 0) fail(ErrorKind::Unmet, "the quantized model's logits are NaN");
    return row.best;
}

}  // namespace

std::optional<size_t> Generation::firstDivergence() const {
    const auto [inReference, inQuantized] = std::ranges::mismatch(reference.tokens, quantized.tokens);
    return inReference != reference.tokens.end() && inQuantized != quantized.tokens.end()
               ? std::optional<size_t>(inReference - reference.tokens.begin())
               : std::nullopt;
}

std::string Generation::sentence() const {
    const std::optional<size_t> first = firstDivergence();
    const double sum = std::accumulate(divergences.begin(), divergences.end(), 0.0);
    return formatted("{} Mean KL along the source's text: {}.",
                     first ? formatted("First divergence: token {}.", *first + 1)
                           : formatted("All {} agree.", countText(std::ssize(reference.tokens), "token")),
                     divergenceText(sum / std::max(static_cast<double>(divergences.size()), 1.0)));
}

RunModel ortRunnerFor(const Model& model, const Path& file) {
    return [session = ort::Session(file, {}), inputs = namesOf(model, model.inputs()),
            outputs = namesOf(model, model.outputs())](const Feed& feed) { return session.run(inputs, feed, outputs); };
}

void checkGeneration(const ModelPair& source, const GenerateOptions& options) {
    const Model& decoder = *source.decoder;
    require(!source.encoder || Roles(*source.encoder).find(Role::Tokens),
            "the encoder takes no text, so there is no prompt; `evaluate` and `verify` show what it writes for each "
            "sample");
    constexpr int64_t kMostTokens = 4096;
    require(options.tokens > 0 && options.tokens <= kMostTokens, "the number of tokens must be from 1 to {}",
            kMostTokens);
    const Roles roles(decoder);
    const std::vector<TensorId> inputs = decoder.inputs();
    require(roles.logits && roles.find(Role::Tokens),
            "generating needs a language model, which takes tokens and gives logits of [batch, tokens, vocabulary]");
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Value& input = decoder[inputs[i]];
        if (source.encoder && input.name.starts_with("encoder_")) continue;
        require(roles.inputs[i] != Role::Other && roles.inputs[i] != Role::Embeddings,
                "input '{}' cannot be made from a prompt", input.name);
        require(growsWithText(input, roles.inputs[i]), "input '{}' is {}, but generating needs one text of any length",
                input.name, input.type.describe());
    }
    const Shape prompt = TextCodec(source, options).prompt();
    require(!prompt.empty(), "the prompt has no tokens");
    require(roles.vocabulary == 0 || std::ranges::max(prompt) < roles.vocabulary,
            "the prompt has a token that the model has not, so the tokenizer is another model's");
    const int64_t context = contextLengthOf(decoder);
    require(context == 0 || std::ssize(prompt) + options.tokens - 1 <= context,
            "the prompt and {} more do not fit the model's {}", countText(options.tokens, "token"), context);
}

Generation generate(const ModelPair& source, const PairRunner& reference, const PairRunner& quantized,
                    const GenerateOptions& options, const std::function<void(const Generation&)>& partial,
                    const Progress& progress) {
    checkGeneration(source, options);
    const Model& decoder = *source.decoder;
    const Roles roles(decoder);
    const TextCodec codec(source, options);
    const auto startOf = [&](const PairRunner& run) {
        return DecodingState(
            decoder, roles, run.decoder, codec.opening(),
            source.encoder ? linksOf(source, run.encoder, feedOf(*source.encoder, codec.prompt())) : Feed());
    };
    Generation result{codec.promptText(), codec.prompt()};
    DecodingState referenceState = startOf(reference);
    const bool isOneModel = &quantized == &reference;
    DecodingState teacherForced = isOneModel ? referenceState : startOf(quantized);  // fed the reference's tokens
    std::optional<DecodingState> freeRunning;  // the quantized model on its own text, after the first divergence
    for (int64_t step = 0; !codec.hasEnded(result.reference) || !codec.hasEnded(result.quantized); ++step) {
        progress.report("Generating", step, options.tokens);
        if (freeRunning && !codec.hasEnded(result.quantized)) {
            const Tensor logits = freeRunning->predict();
            codec.append(result.quantized,
                         bestTokenOf(rowDivergences(Tensor::zeros(DType::Float32, logits.shape()), logits)[0]));
            freeRunning->append(result.quantized.tokens.back());
        }
        if (!codec.hasEnded(result.reference)) {
            const Tensor expected = referenceState.predict();
            const RowDivergence row = rowDivergences(expected, isOneModel ? expected : teacherForced.predict())[0];
            if (!freeRunning) codec.append(result.quantized, bestTokenOf(row));
            if (!freeRunning && row.best != row.referenceBest) freeRunning.emplace(teacherForced).append(row.best);
            result.divergences.push_back(row.kl);
            codec.append(result.reference, row.referenceBest);
            referenceState.append(row.referenceBest);
            teacherForced.append(row.referenceBest);
        }
        if (partial) partial(result);
    }
    return result;
}

}  // namespace ql

#include "core/analysis/generate.h"

#include <cmath>
#include <numeric>

#include "core/engine/ort.h"
#include "core/metrics/score.h"
#include "core/model/labels.h"
#include "core/samples/side_files.h"
#include "core/samples/text_rules.h"
#include "core/samples/text_samples.h"
#include "core/samples/token_feed.h"
#include "kernels/divergence.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// A text so far. A copy goes on by itself.
class Decoder {
public:
    Decoder(const Model& model, const Roles& roles, const RunModel& run, Shape prompt)
        : model_(&model), roles_(&roles), run_(&run), unread_(std::move(prompt)), cache_(roles.inputs.size()) {}

    /// The logits of the next token.
    Tensor predict() {
        const size_t input = roles_->find(Role::Tokens).value_or(0);
        Feed feed = cache_;
        feed[input] = Tensor::of(unread_, {1, std::ssize(unread_)}).to(model_->typeOf(model_->inputs()[input]));
        if (const std::optional<size_t> mask = roles_->find(Role::Mask))
            feed[*mask] = broadcastTo(Tensor::scalar(1), {1, cached_ + std::ssize(unread_)})
                              .to(model_->typeOf(model_->inputs()[*mask]));
        const std::vector<Tensor> outputs = (*run_)(completeFeed(*model_, *roles_, feed));
        // Without a cache, the whole text is read again.
        if (roles_->hasCache() && std::ssize(roles_->presents) == std::ranges::count(roles_->inputs, Role::Past)) {
            for (const auto& [past, present] : roles_->presents) cache_[past] = outputs[present];
            cached_ += std::ssize(unread_);
            unread_.clear();
        }
        const Tensor& logits = outputs[roles_->logits.value_or(0)];
        require(logits.rank() == 3 && logits.size() > 0, "the logits have shape {}", logits.shape());
        return narrow(logits, 1, logits.dim(1) - 1, 1).to(DType::Float32);
    }

    void append(int64_t token) { unread_.push_back(token); }

private:
    const Model* model_;
    const Roles* roles_;
    const RunModel* run_;
    Shape unread_;
    Feed cache_;
    int64_t cached_ = 0;  // the tokens that went into the cache, of which a sliding one holds only the last
};

/// Turns tokens into text, and knows where a text ends.
class Writer {
public:
    Writer(const Model& model, const GenerateOptions& options)
        : tokenizer_(Tokenizer::load(tokenizerFileFor(model, options.text))),
          prompt_(concerning("the prompt", [&] { return tokenizer_.encode(options.prompt).ids; })),
          most_(options.tokens) {
        for (const char* file : {"generation_config.json", "config.json", "genai_config.json"})
            if (ends_.empty()) ends_ = configuredNumbers(model, file, {"/eos_token_id", "/model/eos_token_id"});
    }

    const Shape& prompt() const { return prompt_; }

    bool hasEnded(const Continuation& text) const {
        if (text.tokens.empty()) return false;
        const int64_t last = text.tokens.back();
        return std::ssize(text.tokens) >= most_ ||
               (ends_.empty() ? tokenizer_.isSpecial(last) : std::ranges::count(ends_, last) > 0);
    }

    /// Decoded after the prompt, since a space before a word may depend on what comes before it.
    void append(Continuation& text, int64_t token) const {
        constexpr std::string_view kUnfinished = "\xEF\xBF\xBD";
        text.tokens.push_back(token);
        Shape all = prompt_;
        all.insert(all.end(), text.tokens.begin(), text.tokens.end());
        const std::string before = tokenizer_.decode(prompt_) + text.text();
        const std::string now = tokenizer_.decode(all);
        const bool waits = now.ends_with(kUnfinished) && !hasEnded(text);
        text.pieces.emplace_back(waits ? now.end() : std::ranges::mismatch(now, before).in1, now.end());
    }

private:
    Tokenizer tokenizer_;
    Shape prompt_, ends_;
    int64_t most_;
};

int64_t bestOf(const RowDivergence& row) {
    require(!std::isnan(row.kl), "the source model's logits are NaN");
    if (row.best < 0) fail(ErrorKind::Unmet, "the quantized model's logits are NaN");
    return row.best;
}

}  // namespace

std::optional<size_t> Generation::firstDivergence() const {
    const auto [mine, theirs] = std::ranges::mismatch(reference.tokens, quantized.tokens);
    return mine != reference.tokens.end() && theirs != quantized.tokens.end()
               ? std::optional<size_t>(mine - reference.tokens.begin())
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

RunModel runnerFor(const Model& model, const Engine& engine, const Progress& progress) {
    return [session = std::make_shared<Session>(model, engine), progress](const Feed& feed) {
        return session->run(feed, {}, progress);
    };
}

RunModel ortRunnerFor(const Model& model, const Path& file) {
    return [session = ort::Session(file, {}), inputs = namesOf(model, model.inputs()),
            outputs = namesOf(model, model.outputs())](const Feed& feed) { return session.run(inputs, feed, outputs); };
}

void checkGeneration(const Model& source, const GenerateOptions& options) {
    constexpr int64_t kMostTokens = 4096;
    require(options.tokens > 0 && options.tokens <= kMostTokens, "the number of tokens must be from 1 to {}",
            kMostTokens);
    const Roles roles(source);
    const std::vector<TensorId> inputs = source.inputs();
    require(roles.logits && roles.find(Role::Tokens),
            "generating needs a language model, which takes tokens and gives logits of [batch, tokens, vocabulary]");
    for (size_t i = 0; i < inputs.size(); ++i) {
        const Value& input = source[inputs[i]];
        const Shape sizes = input.type.sizes();
        require(roles.inputs[i] != Role::Other, "input '{}' cannot be made from a prompt", input.name);
        const bool isFixed = roles.inputs[i] == Role::Past ? !isFixedState(input) && sizes[sizes.size() - 2] >= 0
                                                           : roles.inputs[i] == Role::Tokens && sizes.size() == 2 &&
                                                                 (sizes[0] > 1 || sizes[1] >= 0);
        require(!isFixed, "input '{}' is {}, but generating needs one text of any length", input.name,
                input.type.describe());
    }
    const Shape prompt = Writer(source, options).prompt();
    require(!prompt.empty(), "the prompt has no tokens");
    require(roles.vocabulary == 0 || std::ranges::max(prompt) < roles.vocabulary,
            "the prompt has a token that the model has not, so the tokenizer is another model's");
    const int64_t context = contextLengthOf(source);
    require(context == 0 || std::ssize(prompt) + options.tokens - 1 <= context,
            "the prompt and {} more do not fit the model's {}", countText(options.tokens, "token"), context);
}

Generation generate(const Model& source, const RunModel& reference, const RunModel& quantized,
                    const GenerateOptions& options, const std::function<void(const Generation&)>& partial,
                    const Progress& progress) {
    checkGeneration(source, options);
    const Roles roles(source);
    const Writer writer(source, options);
    Generation result{options.prompt};
    Decoder leader(source, roles, reference, writer.prompt());
    Decoder follower(source, roles, quantized, writer.prompt());
    std::optional<Decoder> apart;  // the quantized model on its own text, once that differs
    for (int64_t step = 0; !writer.hasEnded(result.reference) || !writer.hasEnded(result.quantized); ++step) {
        progress.report("Generating", step, options.tokens);
        if (apart && !writer.hasEnded(result.quantized)) {
            const Tensor logits = apart->predict();
            writer.append(result.quantized,
                          bestOf(rowDivergences(Tensor::zeros(DType::Float32, logits.shape()), logits)[0]));
            apart->append(result.quantized.tokens.back());
        }
        if (!writer.hasEnded(result.reference)) {
            const RowDivergence row = rowDivergences(leader.predict(), follower.predict())[0];
            if (!apart) writer.append(result.quantized, bestOf(row));
            if (!apart && row.best != row.referenceBest) apart.emplace(follower).append(row.best);
            result.divergences.push_back(row.kl);
            writer.append(result.reference, row.referenceBest);
            leader.append(row.referenceBest);
            follower.append(row.referenceBest);
        }
        if (partial) partial(result);
    }
    return result;
}

}  // namespace ql

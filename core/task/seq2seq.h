// An encoder and a decoder that work together, as in Whisper and T5: how one feeds the other, and how they write a
// text.
#pragma once

#include "core/task/decoding.h"
#include "core/task/task.h"
#include "core/text/tokenizer.h"

namespace ql {

struct ModelPair {
    const ModelPtr& operator[](Part part) const { return part == Part::Encoder ? encoder : decoder; }

    ModelPtr encoder, decoder;
};

/// Functions that run the two models of a pair, or their quantized forms.
struct PairRunner {
    RunModel encoder, decoder;
};

/// Whether the model is a decoder that takes an encoder's output.
bool readsEncoder(const Model& decoder);

/// Runs the encoder on one sample, and returns the decoder's inputs that follow from that. Its others are invalid.
Feed linksOf(const ModelPair& models, const RunModel& encoder, const Feed& sample);

/// Greedy decoding, by the rules of the model's generation_config.json.
class Seq2Seq {
public:
    struct Text {
        Shape opening;               // the start token, and any that choose the language and the task
        Shape tokens;                // those that were generated, with the one that ends the text
        std::vector<Tensor> logits;  // from which each of `tokens` was chosen, as [1, 1, vocabulary]
    };

    /// Throws if the decoder has an input that cannot be made, or if the side files lack what decoding needs.
    Seq2Seq(ModelPair models, const Preparation& settings);

    /// `beforeStep` sees the state before each token is predicted.
    Text write(const RunModel& decoder, const Feed& links,
               const std::function<void(const DecodingState&)>& beforeStep = {}) const;
    /// Makes the decoder read a given text token by token (teacher forcing), and returns its logits for each token.
    std::vector<Tensor> follow(const RunModel& decoder, const Feed& links, const Text& text) const;
    /// Returns the feed in which the decoder reads the whole text in one step.
    Feed feedOfWhole(const Feed& links, const Text& text) const;
    /// Leaves out the special tokens.
    std::string textOf(std::span<const int64_t> tokens) const;

    const ModelPair& models() const { return models_; }
    const Roles& roles() const { return roles_; }
    const Tokenizer& tokenizer() const { return tokenizer_; }
    /// The tokens that every text starts from, without a language that is detected.
    const Shape& opening() const { return opening_; }
    /// Whether the model detects each sample's language.
    bool detectsLanguage() const { return !languages_.empty(); }

private:
    void readOpening(const class SideConfig& config, const std::string& language);

    ModelPair models_;
    Roles roles_;
    Tokenizer tokenizer_;
    Shape opening_;    // if `languages_` is not empty, the detected language goes after the first token
    Shape languages_;  // the tokens to detect the language among
    Shape endTokens_, suppressed_, suppressedAtFirst_;
    int64_t mostTokens_ = 0;  // with the opening
};

}  // namespace ql

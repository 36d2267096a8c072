// Greedy decoding of one prompt by a language model and by its quantized version, for comparing the two texts.
#pragma once

#include "core/engine/runner.h"
#include "core/samples/samples.h"
#include "core/task/seq2seq.h"

namespace ql {

struct Continuation {
    std::vector<int64_t> tokens;  // the generated tokens, without the prompt's
    /// The text of each token. A character that spans several tokens belongs to the piece of the last of them.
    std::vector<std::string> pieces;

    std::string text() const { return joinText(pieces, ""); }
};

struct Generation {
    std::string prompt;  // as the model got it
    std::vector<int64_t> promptTokens;
    Continuation reference, quantized;
    /// The KL divergence, in nats, at each of the reference's tokens. Both models are fed the reference's text (teacher
    /// forcing).
    std::vector<double> divergences;

    /// Returns the index of the first token at which the two continuations differ, or nullopt if one is a prefix of the
    /// other.
    std::optional<size_t> firstDivergence() const;
    /// Tells the user where the texts first diverge, and the mean KL divergence.
    std::string sentence() const;
};

struct GenerateOptions {
    std::string prompt;
    int64_t tokens = 32;  // the most tokens to generate; the model's end-of-text token stops a text earlier
    bool isChat = false;  // whether the prompt is a user's message, which goes through the model's chat template
    TextSettings text;
    std::string python;  // that renders the template; empty for the usual one
};

/// Returns a function that runs `file` in ONNX Runtime, as it would be deployed. `model` supplies the names of the
/// inputs and outputs.
RunModel ortRunnerFor(const Model& model, const Path& file);

/// Throws if the model cannot generate text from a prompt, or if the prompt or the number of tokens does not fit it.
/// The model is not run, so a caller can check before it starts any slow work. For a decoder on its own, `source` has
/// no encoder.
void checkGeneration(const ModelPair& source, const GenerateOptions& options);

/// Generates a text for the prompt with each of the two models. A decoder on its own continues the prompt. With an
/// encoder, that reads the prompt. Both runners must accept the inputs of `source`. `partial` is called with the result
/// so far after each step. If both runners are one object, the model runs only once for each token.
Generation generate(const ModelPair& source, const PairRunner& reference, const PairRunner& quantized,
                    const GenerateOptions& options, const std::function<void(const Generation&)>& partial = {},
                    const Progress& progress = {});

}  // namespace ql

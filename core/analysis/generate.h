// Greedy continuations of a prompt by a language model and by its quantized form, side by side.
#pragma once

#include "core/engine/session.h"
#include "core/samples/samples.h"

namespace ql {

struct Continuation {
    std::vector<int64_t> tokens;      // the new ones
    std::vector<std::string> pieces;  // of text, one for each; a character of several tokens is with the last

    std::string text() const { return joinText(pieces, ""); }
};

struct Generation {
    std::string prompt;
    Continuation reference, quantized;
    std::vector<double>
        divergences;  // at each of the reference's tokens, with both models reading the reference's text

    /// The index of the first token that differs.
    std::optional<size_t> firstDivergence() const;
    std::string sentence() const;
};

struct GenerateOptions {
    std::string prompt;
    int64_t tokens = 32;  // at most; a text also ends at the model's end-of-text token
    TextSettings text;
};

/// From a feed to all of the model's outputs.
using RunModel = std::function<std::vector<Tensor>(const Feed&)>;

RunModel runnerFor(const Model& model, const Engine& engine, const Progress& progress = {});
/// In ONNX Runtime, as it would be deployed.
RunModel ortRunnerFor(const Model& model, const Path& file);

/// Refuses a model that is no decoder, and a prompt or a length that it cannot take. Quick, so that it can come first.
void checkGeneration(const Model& source, const GenerateOptions& options);

/// Both runners take the source's inputs. `partial` sees the text as it grows.
Generation generate(const Model& source, const RunModel& reference, const RunModel& quantized,
                    const GenerateOptions& options, const std::function<void(const Generation&)>& partial = {},
                    const Progress& progress = {});

}  // namespace ql

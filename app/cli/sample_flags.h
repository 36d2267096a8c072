// The options that say which samples to read, and how.
#pragma once

#include "app/cli/command.h"
#include "core/analysis/evaluation.h"

namespace ql::cli {

class SampleFlags {
public:
    void declare(std::vector<Option>& options, bool needsData);
    void declareTestSet(std::vector<Option>& options);

    /// Puts the samples, their settings and the counted outputs on top of the recipe's. `model` is where side files are
    /// looked for.
    void applyTo(Recipe& recipe, const std::string& model, const Progress& progress) const;

    // Each of these takes a recipe that applyTo has seen.
    /// Keeps the settings that the model settled in the recipe, so that other samples are read alike. `mayGuess` is as
    /// in SampleOptions.
    Samples open(const ModelPtr& model, Recipe& recipe, const Progress& progress, bool mayGuess = false) const;
    std::map<std::string, int64_t> dims() const;
    Samples openAt(const std::string& source, const ModelPtr& model, const Recipe& recipe,
                   const Progress& progress) const;
    /// On the test set if there is one, and else on `samples`, which then must not be null.
    Judging judging(const ModelPtr& model, const Recipe& recipe, const Samples* samples,
                    const Progress& progress) const;

    std::string data, testData, preprocessor;

private:
    bool statesScaling() const { return !(preset_ + scale_ + mean_ + deviation_).empty(); }
    bool hasPictureOptions() const;
    void followFiles(Recipe& recipe, const std::string& model, const Progress& progress) const;
    std::optional<Preprocessing> preprocessingOver(std::optional<Preprocessing> given) const;
    Samples openWith(SampleOptions chosen, const ModelPtr& model, const Progress& progress) const;

    std::string moreData_, labels_, testLabels_, labelColumn_, outputs_, measure_, maxSamples_;
    std::string tokenizer_, window_, maxTokens_, sampleRate_, features_;
    std::string preset_, size_, fit_, cropShare_, pad_, filter_, channels_, layout_, scale_, mean_, deviation_;
    std::vector<std::string> dims_, textColumns_;
    int64_t limit_ = INT64_MAX, batch_ = 1;
    mutable bool hasFollowed_ = false;
};

}  // namespace ql::cli

// The options that say which samples to read, and how.
#pragma once

#include "app/cli/command.h"
#include "core/project/project.h"

namespace ql::cli {

class SampleFlags {
public:
    void declare(std::vector<Option>& options, bool needsData);
    void declareTestSet(std::vector<Option>& options);

    /// Puts the samples, their settings and the counted outputs on top of the recipe's. `model` is where side files are
    /// looked for.
    void applyTo(Recipe& recipe, const std::string& model, const Progress& progress) const;

    /// Opens the samples and the test set of a project whose recipe applyTo() has seen. `mayGuess` is as in
    /// SampleOptions.
    void open(Project& project, const Progress& progress, bool mayGuess = false) const;

    std::string data, testData, preprocessor;

private:
    bool statesScaling() const { return !(preset_ + scale_ + mean_ + deviation_).empty(); }
    bool hasPictureOptions() const;
    void followFiles(Recipe& recipe, const std::string& model, const Progress& progress) const;
    std::optional<Preprocessing> preprocessingOver(std::optional<Preprocessing> given) const;
    std::map<std::string, int64_t> dims() const;

    std::string moreData_, labels_, testLabels_, labelColumn_, outputs_, measure_, maxSamples_;
    std::string tokenizer_, window_, maxTokens_, sampleRate_, features_;
    std::string preset_, size_, fit_, cropShare_, pad_, filter_, channels_, layout_, scale_, mean_, deviation_;
    std::vector<std::string> dims_, textColumns_;
    int64_t limit_ = INT64_MAX, batch_ = 1;
    mutable bool hasFollowed_ = false;
};

}  // namespace ql::cli

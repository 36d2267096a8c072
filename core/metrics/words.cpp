// The word error rate of transcripts, against their labels and against the reference's.
#include <cmath>

#include "core/metrics/metric.h"
#include "core/task/token_text.h"
#include "core/text/unicode.h"
#include "kernels/reduce.h"

namespace ql {
namespace {

struct Word {
    std::string plain;  // in lower case
    size_t start, end;  // its bytes in the text
};

/// A word is a run of letters, digits and apostrophes. So letter case and punctuation are no errors.
std::vector<Word> wordsOf(const std::string& text) {
    std::vector<Word> words;
    for (size_t at = 0; at < text.size();) {
        const size_t start = at;
        const char32_t character = nextCharacter(text, at);
        const bool isApostrophe = character == U'\'' || character == U'’';
        if (!isApostrophe && (!isWordCharacter(character) || character == U'_')) continue;
        if (words.empty() || words.back().end != start) words.push_back({"", start, start});
        appendCharacter(words.back().plain, isApostrophe ? U'\'' : character);
        words.back().end = at;
    }
    for (Word& word : words) word.plain = inNormalForm(inLowerCase(word.plain), {.isComposed = true});
    return words;
}

/// The fewest substitutions, deletions and insertions of words that turn one text into another.
class Alignment {
public:
    Alignment(const std::string& first, const std::string& second) : words_{wordsOf(first), wordsOf(second)} {
        constexpr size_t kMostCells = 100'000'000;
        const auto& [from, to] = words_;
        require((from.size() + 1) * (to.size() + 1) <= kMostCells, "texts of {} and {} words are too long to compare",
                from.size(), to.size());
        costs_.resize((from.size() + 1) * (to.size() + 1));
        for (size_t i = 0; i <= from.size(); ++i)
            for (size_t j = 0; j <= to.size(); ++j)
                costs_[i * (to.size() + 1) + j] = i == 0 || j == 0
                                                      ? static_cast<int32_t>(i + j)
                                                      : std::min({costAt(i - 1, j) + 1, costAt(i, j - 1) + 1,
                                                                  costAt(i - 1, j - 1) + (areEqual(i, j) ? 0 : 1)});
    }

    double errors() const { return costs_.back(); }
    double firstWords() const { return static_cast<double>(words_[0].size()); }

    /// Marks the words of each text that the other lacks.
    void mark(SampleView& first, SampleView& second) const {
        for (size_t i = words_[0].size(), j = words_[1].size(); i > 0 || j > 0;) {
            if (i > 0 && j > 0 && areEqual(i, j) && costAt(i, j) == costAt(i - 1, j - 1)) {
                --i, --j;
                continue;
            }
            const bool replaces = i > 0 && j > 0 && costAt(i, j) == costAt(i - 1, j - 1) + 1;
            const bool deletes = !replaces && i > 0 && costAt(i, j) == costAt(i - 1, j) + 1;
            if (replaces || deletes) first.marks.insert(first.marks.begin(), rangeOf(words_[0][--i]));
            if (!deletes) second.marks.insert(second.marks.begin(), rangeOf(words_[1][--j]));
        }
    }

private:
    static std::pair<size_t, size_t> rangeOf(const Word& word) { return {word.start, word.end}; }
    /// Of the first `i` words of the first text, and the first `j` of the second.
    int32_t costAt(size_t i, size_t j) const { return costs_[i * (words_[1].size() + 1) + j]; }
    bool areEqual(size_t i, size_t j) const { return words_[0][i - 1].plain == words_[1][j - 1].plain; }

    std::array<std::vector<Word>, 2> words_;
    std::vector<int32_t> costs_;
};

class Words : public Metric {
public:
    explicit Words(std::function<std::string(const Tensor&)> textOf) : textOf_(std::move(textOf)) {}

    std::optional<double> add(const Observation& sample) override {
        const std::string expected = textOf_(sample.expected[output]);
        const std::string got = textOf_(sample.got[output]);
        const Alignment change(expected, got);
        addErrors(changed_, sample.group, 0, change.errors(), change.firstWords());
        if (sample.annotations.transcripts.empty()) return change.errors();
        const Alignment before(sample.annotations.transcripts[0], expected);
        const Alignment after(sample.annotations.transcripts[0], got);
        addErrors(errors_, sample.group, before.errors(), after.errors(), before.firstWords());
        return change.errors() + after.errors() - before.errors() + std::tanh(change.errors()) / 2;
    }

    Answers answersTo(const Observation& sample) const override {
        Answers answers{{textOf_(sample.expected[output])}, {textOf_(sample.got[output])}};
        const Alignment change(answers.reference.words, answers.other.words);
        change.mark(answers.reference, answers.other);
        answers.figure =
            change.errors() == 0 ? "no word changed" : countText(std::llround(change.errors()), "word") + " changed";
        if (const std::vector<std::string>& labels = sample.annotations.transcripts; !labels.empty())
            answers.figure += formatted(
                "; {} (was {})", countText(std::llround(Alignment(labels[0], answers.other.words).errors()), "error"),
                Alignment(labels[0], answers.reference.words).errors());
        return answers;
    }

    std::vector<Estimate> estimates() const override {
        std::vector<Estimate> all;
        // An unseen outlier may be a text in which every word is wrong.
        if (errors_.groups() > 0) all.push_back(errors_.unbounded("wer", {0, HUGE_VAL}, {-100, 100}));
        all.push_back(changed_.unbounded("words_changed", {0, HUGE_VAL}, {-100, 100}));
        return all;
    }

private:
    /// The errors of a text without words count too, so it gets a tiny weight in place of none.
    static void addErrors(PairedMean& mean, size_t group, double before, double after, double words) {
        mean.add(group, 100 * before, 100 * after, std::max(words, 1e-9));
    }

    std::function<std::string(const Tensor&)> textOf_;
    PairedMean errors_, changed_;
};

}  // namespace

std::unique_ptr<Metric> wordMetric(std::function<std::string(const Tensor&)> textOf, const std::string& origin) {
    auto metric = std::make_unique<Words>(std::move(textOf));
    metric->method = origin + "; letter case and punctuation do not count";
    return metric;
}

std::unique_ptr<Metric> ctcMetric(const Evidence& evidence) {
    const auto logits =
        std::ranges::find(evidence.outputs, 3, [&](size_t output) { return evidence.value(output).rank(); });
    const DecodeTokens decode = logits != evidence.outputs.end() ? ctcDecoderOf(evidence.model) : nullptr;
    if (!decode) return nullptr;
    auto metric = wordMetric(
        [decode](const Tensor& scores) {
            return decode(rankAlong(scores.to(DType::Float32), 2, 1, true).values<int64_t>());
        },
        formatted("'{}' is taken as each frame's letter, and decoded greedily", evidence.nameOf(*logits)));
    metric->output = *logits;
    return metric;
}

}  // namespace ql

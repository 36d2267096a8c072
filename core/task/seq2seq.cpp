#include "core/task/seq2seq.h"

#include <cmath>
#include <ranges>

#include "core/model/labels.h"
#include "core/support/csv.h"
#include "core/support/names.h"
#include "core/support/side_config.h"
#include "core/task/side_files.h"
#include "core/task/text_rules.h"
#include "kernels/movement.h"

namespace ql {
namespace {

constexpr std::string_view kStates = "encoder_hidden_states", kMask = "encoder_attention_mask";

/// generation_config.json, or for an older folder, config.json.
SideConfig generationConfigOf(const Model& decoder) {
    const Path own = sideFile(decoder.path, "generation_config.json");
    return SideConfig::read(own.empty() ? sideFile(decoder.path, "config.json") : own);
}

int64_t startTokenOf(const Model& decoder) {
    for (const char* file : {"generation_config.json", "config.json"})
        if (const Shape start = configuredNumbers(decoder, file, {"/decoder_start_token_id"}); !start.empty())
            return start[0];
    invalid(
        "neither generation_config.json nor config.json has the \"decoder_start_token_id\" that decoding starts with");
}

/// Returns the likeliest token that is not among the suppressed. NaN is never chosen.
int64_t bestToken(const Tensor& logits, std::initializer_list<const Shape*> suppressed) {
    std::vector<float> scores = logits.values<float>();
    for (const Shape* tokens : suppressed)
        for (const int64_t token : *tokens)
            if (token >= 0 && token < std::ssize(scores)) scores[token] = -HUGE_VALF;
    std::ranges::replace_if(scores, [](float score) { return std::isnan(score); }, -HUGE_VALF);
    return std::ranges::max_element(scores) - scores.begin();
}

}  // namespace

bool readsEncoder(const Model& decoder) { return std::ranges::count(namesOf(decoder, decoder.inputs()), kStates) > 0; }

Feed linksOf(const ModelPair& models, const RunModel& encoder, const Feed& sample) {
    const Model& decoder = *models.decoder;
    const std::vector<std::string> outputs = namesOf(*models.encoder, models.encoder->outputs());
    const auto named = std::ranges::find(outputs, "last_hidden_state");
    const Tensor states = encoder(sample).at(named != outputs.end() ? named - outputs.begin() : 0);
    require(states.rank() == 3 && states.dim(0) == 1,
            "the encoder gives {}, but a decoder gets one sample at a time, as [1, steps, width]", states.shape());
    const std::optional<size_t> own = Roles(*models.encoder).find(Role::Mask);
    const Tensor mask =
        own && sample[*own].size() == states.dim(1) ? sample[*own] : broadcastTo(Tensor::scalar(1), {1, states.dim(1)});
    Feed links;
    for (const TensorId id : decoder.inputs()) {
        const Tensor link = decoder[id].name == kStates ? states : decoder[id].name == kMask ? mask : Tensor();
        links.push_back(link.valid() ? link.to(decoder.typeOf(id)) : link);
    }
    return links;
}

Seq2Seq::Seq2Seq(ModelPair models, const Preparation& settings)
    : models_(std::move(models)),
      roles_(*models_.decoder),
      tokenizer_(Tokenizer::load(tokenizerFileFor(*models_.decoder, settings.text))),
      opening_{startTokenOf(*models_.decoder)},
      endTokens_(endTokensOf(*models_.decoder)) {
    constexpr int64_t kUsualLimit = 256, kLibraryDefault = 20;  // the latter is saved without being meant
    const Model& decoder = *models_.decoder;
    require(roles_.logits && roles_.find(Role::Tokens), "{}: a decoder must take tokens, and give their logits",
            decoder.path);
    const std::vector<std::string> inputs = namesOf(decoder, decoder.inputs());
    for (size_t i = 0; i < inputs.size(); ++i)
        require(roles_.inputs[i] != Role::Other || inputs[i] == kStates || inputs[i] == kMask,
                "{}: its input '{}' comes neither from the encoder nor from the tokens", decoder.path, inputs[i]);
    require(!endTokens_.empty(), "no side file has the \"eos_token_id\" that ends a text");
    const SideConfig config = generationConfigOf(decoder);
    suppressed_ = config.integers({"/suppress_tokens"});
    suppressedAtFirst_ = config.integers({"/begin_suppress_tokens"});
    mostTokens_ = config.get<int64_t>("/max_length", 0);
    if (mostTokens_ <= 1 || mostTokens_ == kLibraryDefault) mostTokens_ = kUsualLimit;
    if (const int64_t context = contextLengthOf(decoder); context > 0) mostTokens_ = std::min(mostTokens_, context);
    readOpening(config, lowerCase(settings.language.empty() ? config.text("/language") : settings.language));
}

void Seq2Seq::readOpening(const SideConfig& config, const std::string& language) {
    if (config.has("/lang_to_id") && config.get("/is_multilingual", true)) {
        const auto known = config.get<std::map<std::string, int64_t>>("/lang_to_id", {});
        const std::string token = language.starts_with("<|") ? language : formatted("<|{}|>", language);
        require(language.empty() || known.contains(token),
                "the model has no language '{}'; give a code such as en or de", language);
        const Shape forced = config.integers({"/forced_decoder_ids/0"});
        if (!language.empty()) {
            opening_.push_back(known.at(token));
        } else if (forced.size() == 2 && std::ranges::count(known | std::views::values, forced[1]) > 0) {
            opening_.push_back(forced[1]);
        } else {
            std::ranges::copy(known | std::views::values, std::back_inserter(languages_));
        }
        const std::string task =
            "/task_to_id/" + std::string(config.text("/task") == "translate" ? "translate" : "transcribe");
        if (config.has(task)) opening_.push_back(config.get<int64_t>(task, 0));
    } else {
        require(language.empty() || language == "en",
                "generation_config.json has no \"lang_to_id\", so no language can be chosen");
        if (config.has("/forced_bos_token_id")) opening_.push_back(config.get<int64_t>("/forced_bos_token_id", 0));
        // Each entry is a position and its token.
        for (size_t i = 0;; ++i) {
            const Shape entry = config.integers({formatted("/forced_decoder_ids/{}", i).c_str()});
            if (entry.size() != 2 || entry[0] != std::ssize(opening_)) break;
            opening_.push_back(entry[1]);
        }
    }
    if (const int64_t plain = config.get<int64_t>("/no_timestamps_token_id", -1);
        plain >= 0 && opening_.back() != plain)
        opening_.push_back(plain);
}

Seq2Seq::Text Seq2Seq::write(const RunModel& decoder, const Feed& links,
                             const std::function<void(const DecodingState&)>& beforeStep) const {
    Text text{opening_};
    if (detectsLanguage()) {
        const std::vector<float> scores =
            DecodingState(*models_.decoder, roles_, decoder, {opening_[0]}, links).predict().values<float>();
        text.opening.insert(text.opening.begin() + 1, std::ranges::max(languages_, {}, [&](int64_t token) {
                                return token >= 0 && token < std::ssize(scores) ? scores[token] : -HUGE_VALF;
                            }));
    }
    DecodingState state(*models_.decoder, roles_, decoder, text.opening, links);
    const Shape none;
    do {
        if (beforeStep) beforeStep(state);
        const Tensor& logits = text.logits.emplace_back(state.predict());
        state.append(text.tokens.emplace_back(
            bestToken(logits, {&suppressed_, text.tokens.empty() ? &suppressedAtFirst_ : &none})));
    } while (std::ranges::count(endTokens_, text.tokens.back()) == 0 &&
             std::ssize(text.opening) + std::ssize(text.tokens) < mostTokens_);
    return text;
}

std::vector<Tensor> Seq2Seq::follow(const RunModel& decoder, const Feed& links, const Text& text) const {
    DecodingState state(*models_.decoder, roles_, decoder, text.opening, links);
    std::vector<Tensor> logits;
    for (const int64_t token : text.tokens) {
        logits.push_back(state.predict());
        state.append(token);
    }
    return logits;
}

Feed Seq2Seq::feedOfWhole(const Feed& links, const Text& text) const {
    Shape all = text.opening;
    all.insert(all.end(), text.tokens.begin(), text.tokens.end() - 1);
    const RunModel unused;
    return DecodingState(*models_.decoder, roles_, unused, all, links).nextFeed();
}

std::string Seq2Seq::textOf(std::span<const int64_t> tokens) const {
    Shape plain;
    std::ranges::remove_copy_if(tokens, std::back_inserter(plain), [&](int64_t token) {
        return tokenizer_.isSpecial(token) || std::ranges::count(endTokens_, token) > 0;
    });
    return trimmed(tokenizer_.decode(plain));
}

}  // namespace ql

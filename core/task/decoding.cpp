#include "core/task/decoding.h"

#include "core/task/side_files.h"
#include "core/task/token_feed.h"
#include "kernels/movement.h"

namespace ql {

bool keepsCache(const Roles& roles) {
    return roles.hasCache() && std::ssize(roles.presents) == std::ranges::count(roles.inputs, Role::Past);
}

Shape endTokensOf(const Model& model) {
    for (const char* file : {"generation_config.json", "config.json", "genai_config.json"})
        if (Shape tokens =
                configuredNumbers(model, file, {"/eos_token_id", "/model/eos_token_id", "/decoder/eos_token_id"});
            !tokens.empty())
            return tokens;
    return {};
}

DecodingState::DecodingState(const Model& model, const Roles& roles, const RunModel& run, Shape prompt, Feed links)
    : model_(&model), roles_(&roles), run_(&run), pending_(std::move(prompt)), kept_(std::move(links)) {
    kept_.resize(roles.inputs.size());
}

DecodingState DecodingState::ofBatch(const Model& model, const Roles& roles, const RunModel& run,
                                     const std::vector<Shape>& prompts) {
    DecodingState state(model, roles, run, {});
    state.texts_ = std::ssize(prompts);
    for (size_t token = 0; token < prompts[0].size(); ++token)
        for (const Shape& prompt : prompts) state.append(prompt[token]);
    return state;
}

Feed DecodingState::nextFeed() const {
    const std::vector<TensorId> inputs = model_->inputs();
    const size_t tokens = roles_->find(Role::Tokens).value_or(0);
    Feed feed = kept_;
    const int64_t count = std::ssize(pending_) / texts_;
    feed[tokens] = transpose(Tensor::of(pending_, {count, texts_}), {1, 0}).to(model_->typeOf(inputs[tokens]));
    if (const std::optional<size_t> mask = roles_->find(Role::Mask); mask && !feed[*mask].valid())
        feed[*mask] = broadcastTo(Tensor::scalar(1), {texts_, cached_ + count}).to(model_->typeOf(inputs[*mask]));
    return completeFeed(*model_, *roles_, feed);
}

Tensor DecodingState::predict() {
    const std::vector<Tensor> outputs = (*run_)(nextFeed());
    if (keepsCache(*roles_)) {
        const std::vector<TensorId> inputs = model_->inputs();
        // After the first step, a merged decoder gives only placeholders for the cache of its cross-attention.
        for (const auto& [past, present] : roles_->presents)
            if (cached_ == 0 || !isCrossAttentionCache((*model_)[inputs[past]])) kept_[past] = outputs[present];
        cached_ += std::ssize(pending_) / texts_;
        pending_.clear();
    }
    const Tensor& logits = outputs[roles_->logits.value_or(0)];
    require(logits.rank() == 3 && logits.size() > 0, "the logits have shape {}", logits.shape());
    return narrow(logits, 1, logits.dim(1) - 1, 1).to(DType::Float32);
}

}  // namespace ql

#include "core/samples/overlap.h"

#include "core/task/roles.h"
#include "kernels/movement.h"

namespace ql {
namespace {

/// Hashes each sample of the feed, leaving out padded positions and the inputs that follow from the tokens.
std::vector<Key> keysOf(const Roles& roles, const Feed& feed, bool isBatched) {
    const int64_t rows = isBatched && !feed.empty() && feed[0].rank() > 0 ? feed[0].dim(0) : 1;
    const std::optional<size_t> mask = roles.find(Role::Mask);
    std::vector<Key> keys(rows);
    for (int64_t row = 0; row < rows; ++row) {
        const auto rowOf = [&](const Tensor& value) {
            return value.rank() > 0 && value.dim(0) == rows ? narrow(value, 0, row, 1) : value;
        };
        const Shape flags = mask ? rowOf(feed[*mask]).values<int64_t>() : Shape();
        Shape real;
        for (int64_t i = 0; i < std::ssize(flags); ++i)
            if (flags[i] != 0) real.push_back(i);
        for (size_t i = 0; i < feed.size(); ++i) {
            const Tensor value = rowOf(feed[i]);
            if (roles.inputs[i] == Role::Other || roles.inputs[i] == Role::Tokens)
                keys[row] = keys[row].with(
                    mask && value.rank() == 2 && value.dim(1) == std::ssize(flags) ? take(value, 1, real) : value);
        }
    }
    return keys;
}

}  // namespace

Overlap overlapOf(const Model& model, const Samples& samples, const Samples& others, const Progress& progress) {
    constexpr std::string_view kStage = "Looking for samples in both sets";
    const Roles roles(model);
    const Shape sizes = model.inputs().empty() ? Shape() : model[model.inputs()[0]].type.sizes();
    const bool isLonePicture = sizes.size() == 3 && samples.kind == SampleKind::Pictures;
    const bool isBatched = !isLonePicture && (sizes.size() != 1 || (samples.kind == SampleKind::Table && sizes[0] < 0));
    std::vector<Key> known;
    for (size_t index = 0; index < others.count; ++index) {
        progress.report(kStage, index, others.count + samples.count);
        std::ranges::copy(keysOf(roles, others.read(index), isBatched), std::back_inserter(known));
    }
    std::ranges::sort(known);
    Overlap overlap;
    for (size_t index = 0; index < samples.count; ++index) {
        progress.report(kStage, others.count + index, others.count + samples.count);
        const std::vector<Key> keys = keysOf(roles, samples.read(index), isBatched);
        for (size_t row = 0; row < keys.size(); ++row)
            if (std::ranges::binary_search(known, keys[row]) && overlap.count++ == 0)
                overlap.first = samples.show ? samples.show(index, row).first : samples.describe(index);
    }
    return overlap;
}

}  // namespace ql

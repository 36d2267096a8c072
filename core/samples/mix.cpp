#include "core/samples/mix.h"

namespace ql {

Samples mixed(const Samples& first, const Samples& second, const Progress& progress) {
    Samples both = first;
    both.count += second.count;
    both.available += second.available;
    both.isRandom = first.isRandom || second.isRandom;
    both.moreFiles = second.files;
    const auto join = [&](auto& function, const auto& other) {
        if (!function || !other) return void(function = nullptr);
        function = [own = function, other, share = second.count, all = both.count](size_t index, auto... more) {
            const size_t before = index * share / all;  // how many feeds of `second` come before this index
            return (index + 1) * share / all > before ? other(before, more...) : own(index - before, more...);
        };
    };
    join(both.read, second.read);
    join(both.describe, second.describe);
    join(both.labelsOf, second.labelsOf);
    // Conversations may be mixed with plain text, all of whose tokens are then scored.
    const auto annotationsIn = [](const Samples& some) {
        return some.annotationsOf ? some.annotationsOf : [](size_t) { return Annotations(); };
    };
    if (first.kind == SampleKind::Text && (first.annotationsOf || second.annotationsOf)) {
        join(both.annotationsOf = annotationsIn(first), annotationsIn(second));
    } else {
        join(both.annotationsOf, second.annotationsOf);
    }
    join(both.show, second.show);
    join(both.extrasOf, second.extrasOf);
    both.numberOf = [first](size_t index) { return first.numberAt(index); };
    join(both.numberOf,
         std::function([second, start = first.available](size_t index) { return start + second.numberAt(index); }));
    if (first.labelsOf && !second.labelsOf)
        progress.warn(formatted("{} has no labels, so accuracy is measured only on a test set", second.source));
    return both;
}

}  // namespace ql

#include "core/samples/file_list.h"

#include <algorithm>

#include "core/support/names.h"

namespace ql {

FileList::FileList(std::string start, std::string rests) {
    Paths paths{std::move(start), std::move(rests)};
    for (size_t at = 0; at < paths.rests.size(); at = paths.rests.find('\0', at) + 1) paths.offsets.push_back(at);
    std::ranges::sort(paths.offsets, naturalLess, [&](size_t at) { return std::string_view(&paths.rests[at]); });
    paths_ = std::make_shared<const Paths>(std::move(paths));
}

}  // namespace ql

#include "core/samples/file_list.h"

#include <algorithm>

#include "core/support/names.h"

namespace ql {

FileList::FileList(std::string prefix, std::string suffixes) {
    Paths paths{std::move(prefix), std::move(suffixes)};
    for (size_t at = 0; at < paths.suffixes.size(); at = paths.suffixes.find('\0', at) + 1) paths.offsets.push_back(at);
    std::ranges::sort(paths.offsets, naturalLess, [&](size_t at) { return std::string_view(&paths.suffixes[at]); });
    paths_ = std::make_shared<const Paths>(std::move(paths));
}

}  // namespace ql

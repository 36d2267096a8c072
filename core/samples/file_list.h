#pragma once

#include <memory>
#include <string>
#include <vector>

namespace ql {

/// An immutable list of paths, sorted in natural order (`2` before `10`). The paths' common prefix is stored once, and
/// copies of the list share their storage.
class FileList {
public:
    FileList() = default;
    /// `prefix` is the start that all paths have in common. `suffixes` holds the rest of each path, each followed by a
    /// zero byte.
    FileList(std::string prefix, std::string suffixes);
    static FileList of(const std::string& path) { return {path, std::string(1, '\0')}; }

    size_t size() const { return paths_ ? paths_->offsets.size() : 0; }
    bool empty() const { return size() == 0; }
    std::string operator[](size_t index) const { return paths_->prefix + &paths_->suffixes[paths_->offsets[index]]; }

private:
    struct Paths {
        std::string prefix, suffixes;
        std::vector<size_t> offsets;
    };

    std::shared_ptr<const Paths> paths_;
};

}  // namespace ql

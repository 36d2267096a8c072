#pragma once

#include <memory>
#include <string>
#include <vector>

namespace ql {

/// Paths that start alike, in natural order. It takes little memory for each, and is cheap to copy.
class FileList {
public:
    FileList() = default;
    /// `rests` has what follows `start` in each path, with a zero byte after it.
    FileList(std::string start, std::string rests);
    static FileList of(const std::string& path) { return {path, std::string(1, '\0')}; }

    size_t size() const { return paths_ ? paths_->offsets.size() : 0; }
    bool empty() const { return size() == 0; }
    std::string operator[](size_t index) const { return paths_->start + &paths_->rests[paths_->offsets[index]]; }

private:
    struct Paths {
        std::string start, rests;
        std::vector<size_t> offsets;
    };

    std::shared_ptr<const Paths> paths_;
};

}  // namespace ql

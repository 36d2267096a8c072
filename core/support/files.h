// File access. Everything that depends on the operating system's files is behind this header.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace ql {

using Path = std::filesystem::path;

/// Errors name the cause but not the file, which the caller adds.
uint64_t fileSize(const Path& path);
void readRange(const Path& path, uint64_t offset, uint64_t size, void* out);
/// Refuses a file of more than `mostBytes` without reading it.
std::string readFile(const Path& path, uint64_t mostBytes = UINT64_MAX);
void appendToFile(const Path& path, std::string_view bytes);

/// A file that is read from as it was when it was opened, from any thread. It is not mapped, since rewriting a mapped
/// file crashes its reader, or silently gives it other bytes.
class HeldFile {
public:
    explicit HeldFile(const Path& path);

    uint64_t size() const { return size_; }
    /// An error if the file has been written to since.
    void read(uint64_t offset, uint64_t size, void* out) const;

private:
    std::shared_ptr<const class Descriptor> file_;
    uint64_t size_;
    std::pair<int64_t, int64_t> written_;
};

/// In lower case, with the dot.
std::string extensionOf(const Path& path);
/// The last part of a path, even of one that ends with a slash.
inline std::string fileNameOf(const Path& path) {
    return (path.has_filename() ? path : path.parent_path()).filename().string();
}

/// Refuses to write `output` over `input`.
void refuseOverwriting(const Path& output, const Path& input);

/// The first of `stem` + `ending`, `stem`.1 + `ending`, `stem`.2 + `ending`, ... that nothing has as its name, and that
/// is not in `reserved`.
Path unusedPath(const Path& stem, std::string_view ending, std::span<const Path> reserved = {});

enum class OutputType : uint8_t { File, Folder };

/// Makes an output appear whole or not at all. Write to path(), and to any companions beside it, then commit. Without a
/// commit nothing remains, and an earlier output is untouched.
///
/// The stage is the first of the folders .quantlens-0, .quantlens-1, ... beside the output that nobody has locked. So
/// the next write there takes over, and removes, what a killed process left.
class StagedOutput {
public:
    /// Refuses a file's destination that is a folder, or that is written as one, with a slash at its end.
    explicit StagedOutput(const Path& destination, OutputType type = OutputType::File);
    ~StagedOutput();
    StagedOutput(const StagedOutput&) = delete;
    StagedOutput& operator=(const StagedOutput&) = delete;

    Path path() const { return folder_ / destination_.filename(); }
    /// Where the output will be: an absolute path, with links followed.
    const Path& destination() const { return destination_; }
    /// Has the disk take what is written so far, without waiting, so that the commit has less to wait for.
    void startFlushing() const;
    /// Moves the companions into place, and then the output. A companion never replaces a file, since the earlier
    /// output may still need that file.
    void commit() { commitAs(destination_); }
    /// Like commit(), to another path in the destination's folder.
    void commitAs(const Path& target);

private:
    Path destination_;
    Path folder_;
    int lock_ = -1;  // held while this lives
};

/// Through a StagedOutput. Errors name the file.
void writeFile(const Path& path, std::string_view bytes);
void copyFile(const Path& from, const Path& to);

}  // namespace ql

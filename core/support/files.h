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

/// The errors of these four functions name the cause but not the file. The caller adds the file's name.
uint64_t fileSize(const Path& path);
void readRange(const Path& path, uint64_t offset, uint64_t size, void* out);
/// Refuses a file of more than `mostBytes` without reading it.
std::string readFile(const Path& path, uint64_t mostBytes = UINT64_MAX);
void appendToFile(const Path& path, std::string_view bytes);

/// An open file that any thread may read, and that detects whether it has been modified since it was opened. The file
/// is not memory-mapped, because rewriting a mapped file crashes its reader or silently gives it other bytes.
class HeldFile {
public:
    explicit HeldFile(const Path& path);

    uint64_t size() const { return size_; }
    /// Reads `size` bytes at `offset` into `out`. Throws if the file has been modified since it was opened.
    void read(uint64_t offset, uint64_t size, void* out) const;

private:
    std::shared_ptr<const class Descriptor> file_;
    uint64_t size_;
    std::pair<int64_t, int64_t> modifiedTime_;
};

/// A file without a name, which only grows, and which disappears with this object or with the process. It is in TMPDIR,
/// or else in /var/tmp, since /tmp is often kept in memory.
class ScratchFile {
public:
    ScratchFile();

    uint64_t size() const { return size_; }
    /// Throws before the disk is full.
    void append(std::string_view bytes);
    /// Any thread may call this.
    void read(uint64_t offset, uint64_t size, void* out) const;

private:
    Path folder_;
    std::shared_ptr<const Descriptor> file_;
    uint64_t size_ = 0, room_ = 0;
};

/// Returns the path's extension in lower case, including the dot.
std::string extensionOf(const Path& path);
/// Returns the last component of a path, even if the path ends with a slash.
inline std::string fileNameOf(const Path& path) {
    return (path.has_filename() ? path : path.parent_path()).filename().string();
}

/// Throws if `output` and `input` are the same file.
void refuseOverwriting(const Path& output, const Path& input);

/// Returns the first of `stem` + `ending`, `stem`.1 + `ending`, `stem`.2 + `ending`, ... that does not exist and is not
/// in `reserved`.
Path unusedPath(const Path& stem, std::string_view ending, std::span<const Path> reserved = {});

enum class OutputType : uint8_t { File, Folder };

/// Writes a file or a folder atomically. Write to path(), and to any companion files beside it, then call commit().
/// Without a commit nothing is left behind, and an earlier output is untouched.
///
/// The staging folder is the first of .quantlens-0, .quantlens-1, ... beside the output that nobody has locked. The
/// next write there therefore takes over, and removes, whatever a killed process left.
class StagedOutput {
public:
    /// For OutputType::File, throws if the destination is a folder or ends with a slash.
    explicit StagedOutput(const Path& destination, OutputType type = OutputType::File);
    ~StagedOutput();
    StagedOutput(const StagedOutput&) = delete;
    StagedOutput& operator=(const StagedOutput&) = delete;

    Path path() const { return folder_ / destination_.filename(); }
    /// Returns the output's final location, as an absolute path with symbolic links resolved.
    const Path& destination() const { return destination_; }
    /// Starts flushing what has been written so far, without blocking, so that commit() has less to wait for.
    void startFlushing() const;
    /// Moves the companions into place, and then the output. A companion never replaces a file, since the earlier
    /// output may still need that file.
    void commit() { commitAs(destination_); }
    /// Like commit(), but moves the output to `target`, which must be in the destination's folder.
    void commitAs(const Path& target);

private:
    Path destination_;
    Path folder_;
    int lock_ = -1;  // the staging folder's lock, held until destruction
};

/// These write a file atomically, through a StagedOutput. Their errors name the file.
void writeFile(const Path& path, std::string_view bytes);
void copyFile(const Path& from, const Path& to);

}  // namespace ql

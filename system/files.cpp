#include "core/support/files.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <vector>

#include "core/support/names.h"
#include "kernels/buffer_pool.h"
#include "kernels/error.h"
#include "kernels/parallel.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void failWith(std::string_view action, std::error_code cause = {errno, std::generic_category()}) {
    fail(ErrorKind::Io, "cannot {}: {}", action, cause.message());
}

}  // namespace

class Descriptor {
public:
    Descriptor(const Path& path, int flags) : handle_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
        if (handle_ < 0) failWith((flags & O_WRONLY) != 0 ? "write" : "read");
    }
    explicit Descriptor(int handle) : handle_(handle) {}
    ~Descriptor() { ::close(handle_); }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;

    int get() const { return handle_; }

    void write(std::string_view bytes) const {
        while (!bytes.empty()) {
            const ssize_t count = ::write(handle_, bytes.data(), bytes.size());
            if (count < 0 && errno != EINTR) failWith("write");
            bytes.remove_prefix(std::max<ssize_t>(count, 0));
        }
    }

    void read(uint64_t offset, uint64_t size, void* out) const {
        for (uint64_t done = 0; done < size;) {
            const ssize_t count =
                ::pread(handle_, static_cast<char*>(out) + done, size - done, static_cast<off_t>(offset + done));
            if (count < 0 && errno != EINTR) failWith("read");
            if (count == 0) fail(ErrorKind::Io, "the file is truncated: it ends before byte {}", offset + size);
            done += std::max<ssize_t>(count, 0);
        }
    }

    /// Returns the file's modification time, as seconds and nanoseconds.
    std::pair<int64_t, int64_t> lastWritten() const {
        struct stat status{};
        if (::fstat(handle_, &status) != 0) failWith("read");
        return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    }

private:
    int handle_;
};

namespace {

void move(const Path& from, const Path& to) {
    std::error_code cause;
    fs::rename(from, to, cause);
    if (cause) failWith("write", cause);
}

/// Replaces the folder `to` with the folder `from`. The old folder ends up at or beside the path `from`.
void replaceFolder(const Path& from, const Path& to) {
    if (::renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), RENAME_EXCHANGE) == 0) return;
    // Network disks cannot exchange two names in one step.
    move(to, from.string() + ".old");
    move(from, to);
}

/// Waits until a file's bytes, or a folder's entries, are on the disk. Some file systems cannot sync a folder, which is
/// not treated as an error.
void flush(const Path& path) {
    if (::fsync(Descriptor(path, O_RDONLY).get()) != 0 && errno != EINVAL) failWith("write");
}

bool isTaken(const Path& path) {
    std::error_code missing;
    return fs::exists(fs::symlink_status(path, missing));
}

/// The lock file in each staging folder. Locking the folder itself would not work across a network file system.
constexpr std::string_view kLockName = ".quantlens-lock";

/// Creates a staging folder, or takes over one whose writer was killed. Returns the descriptor of its lock file, or -1
/// if the folder is in use or belongs to another user.
int claimStagingFolder(const Path& folder) {
    const bool isNew = ::mkdir(folder.c_str(), 0700) == 0;
    if (!isNew && errno != EEXIST) failWith("write in " + folder.parent_path().string());
    struct stat named{}, held{};
    if (!isNew && (::lstat(folder.c_str(), &named) != 0 || !S_ISDIR(named.st_mode) || named.st_uid != ::geteuid()))
        return -1;
    const Path file = folder / kLockName;
    const int lock = ::open(file.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0) {
        const std::error_code cause(errno, std::generic_category());
        if (!isNew || cause == std::errc::no_such_file_or_directory) return -1;
        ::rmdir(folder.c_str());
        failWith("write in " + folder.parent_path().string(), cause);
    }
    // On a file system without locks, only a newly created folder is known to be free.
    const bool isFree = ::flock(lock, LOCK_EX | LOCK_NB) == 0 || (isNew && errno != EWOULDBLOCK);
    // The previous writer may have removed the lock file between our opening it and locking it.
    if (isFree && ::fstat(lock, &held) == 0 && ::stat(file.c_str(), &named) == 0 && held.st_ino == named.st_ino)
        return lock;
    ::close(lock);
    return -1;
}

void emptyStagingFolder(const Path& folder) {
    std::error_code ignored, unread;
    for (fs::directory_iterator entry(folder, unread), end; entry != end; entry.increment(unread))
        if (entry->path().filename() != kLockName) fs::remove_all(entry->path(), ignored);
}

}  // namespace

uint64_t fileSize(const Path& path) {
    std::error_code cause;
    const fs::file_status status = fs::status(path, cause);
    if (status.type() == fs::file_type::not_found) fail(ErrorKind::Io, "no such file");
    if (cause) failWith("read", cause);
    if (!fs::is_regular_file(status))
        fail(ErrorKind::Io, "{}", fs::is_directory(status) ? "is a folder, not a file" : "is not a regular file");
    const uint64_t size = fs::file_size(path, cause);
    if (cause) failWith("read", cause);
    return size;
}

void readRange(const Path& path, uint64_t offset, uint64_t size, void* out) {
    Descriptor(path, O_RDONLY).read(offset, size, out);
}

HeldFile::HeldFile(const Path& path) : size_(fileSize(path)) {
    file_ = std::make_shared<const Descriptor>(path, O_RDONLY);
    modifiedTime_ = file_->lastWritten();
}

void HeldFile::read(uint64_t offset, uint64_t size, void* out) const {
    constexpr int64_t kBytesPerTask = 1 << 20;
    const auto refuseChanged = [&] {
        if (file_->lastWritten() != modifiedTime_)
            fail(ErrorKind::Io, "the file changed after the model was opened; open the model again");
    };
    refuseChanged();
    parallelFor(static_cast<int64_t>(size), kBytesPerTask, [&](int64_t first, int64_t last) {
        file_->read(offset + first, last - first, static_cast<char*>(out) + first);
    });
    refuseChanged();
}

std::string readFile(const Path& path, uint64_t mostBytes) {
    const uint64_t size = fileSize(path);
    if (size > mostBytes)
        unsupported("the file has {}, and one of its kind may have at most {}", byteText(size), byteText(mostBytes));
    requireMemory(size);
    std::string bytes(size, '\0');
    readRange(path, 0, bytes.size(), bytes.data());
    return bytes;
}

void appendToFile(const Path& path, std::string_view bytes) {
    Descriptor(path, O_WRONLY | O_CREAT | O_APPEND).write(bytes);
}

ScratchFile::ScratchFile() {
    constexpr uint64_t kLeftFree = uint64_t{256} << 20;
    const char* given = std::getenv("TMPDIR");
    folder_ = given != nullptr && given[0] != '\0' ? given : "/var/tmp";
    std::string name = (folder_ / "quantlens-XXXXXX").string();
    const int handle = ::mkostemp(name.data(), O_CLOEXEC);
    if (handle < 0) failWith(formatted("write in {}", folder_));
    file_ = std::make_shared<const Descriptor>(handle);
    ::unlink(name.c_str());
    const uint64_t available = fs::space(folder_).available;
    room_ = available - std::min(available / 2, kLeftFree);
}

void ScratchFile::append(std::string_view bytes) {
    if (size_ + bytes.size() > room_)
        fail(ErrorKind::Io, "{} has no room for more than {}; TMPDIR names another folder", folder_, byteText(size_));
    concerning(folder_, [&] { file_->write(bytes); });
    size_ += bytes.size();
}

void ScratchFile::read(uint64_t offset, uint64_t size, void* out) const { file_->read(offset, size, out); }

std::string extensionOf(const Path& path) { return lowerCase(path.extension().string()); }

void refuseOverwriting(const Path& output, const Path& input) {
    std::error_code missing;
    require(!fs::equivalent(output, input, missing),
            "{}: this is one of the inputs; choose another name for the output", output);
}

Path unusedPath(const Path& stem, std::string_view ending, std::span<const Path> reserved) {
    Path path = formatted("{}{}", stem, ending);
    for (int number = 1; isTaken(path) || std::ranges::count(reserved, path) > 0; ++number)
        path = formatted("{}.{}{}", stem, number, ending);
    return path;
}

StagedOutput::StagedOutput(const Path& destination, OutputType type) {
    require(!destination.empty(), "the output has no name");
    std::error_code cause;
    const bool namesFolder = !destination.lexically_normal().has_filename() || fs::is_directory(destination, cause);
    require(type == OutputType::Folder || !namesFolder, "this is a folder; name a file");
    destination_ = fs::weakly_canonical(fs::absolute(destination), cause);  // a link keeps pointing to the output
    if (cause) failWith("write", cause);
    if (!destination_.has_filename()) destination_ = destination_.parent_path();
    if (fs::is_other(fs::status(destination_, cause))) fail(ErrorKind::Io, "cannot write: it is not a regular file");
    for (int number = 0; lock_ < 0; ++number) {
        folder_ = destination_.parent_path() / formatted(".quantlens-{}", number);
        lock_ = claimStagingFolder(folder_);
    }
    emptyStagingFolder(folder_);
}

StagedOutput::~StagedOutput() {
    // Release the lock only after emptying the folder, because the next writer may take the folder over at once.
    emptyStagingFolder(folder_);
    ::unlink((folder_ / kLockName).c_str());
    ::close(lock_);
    ::rmdir(folder_.c_str());
}

void StagedOutput::startFlushing() const {
#ifdef __linux__
    ::sync_file_range(Descriptor(path(), O_RDONLY).get(), 0, 0, SYNC_FILE_RANGE_WRITE);
#endif
}

void StagedOutput::commitAs(const Path& target) {
    // Sync each file before renaming it. Otherwise a power cut could leave an empty file under the final name.
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder_))
        if (entry.is_regular_file()) flush(entry.path());
    std::vector<Path> companions;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder_))
        if (entry.path() != path() && entry.path().filename() != kLockName) companions.push_back(entry.path());
    for (const Path& companion : companions) {
        const Path placed = destination_.parent_path() / companion.filename();
        if (isTaken(placed)) fail(ErrorKind::Io, "cannot write: another program has just made {}", placed);
        move(companion, placed);
        flush(destination_.parent_path());
    }
    fs::is_directory(path()) && fs::is_directory(target) ? replaceFolder(path(), target) : move(path(), target);
}

void copyFile(const Path& from, const Path& to) {
    concerning(to, [&] {
        StagedOutput output(to);
        std::error_code cause;
        if (!fs::copy_file(from, output.path(), cause)) failWith("write", cause);
        output.commit();
    });
}

void writeFile(const Path& path, std::string_view bytes) {
    concerning(path, [&] {
        StagedOutput output(path);
        appendToFile(output.path(), bytes);
        output.commit();
    });
}

}  // namespace ql

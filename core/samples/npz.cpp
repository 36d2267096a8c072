#include "core/samples/npz.h"

#include <zip.h>

#include <list>

#include "core/samples/data_sets.h"
#include "core/support/compression.h"

namespace ql {
namespace {

using Archive = std::shared_ptr<zip_t>;

constexpr std::string_view kComment = "Written by Quantlens";

Archive openArchive(const Path& path) {
    int code = 0;
    zip_t* archive = zip_open(path.c_str(), ZIP_RDONLY, &code);
    if (archive != nullptr) return {archive, zip_discard};
    require(code != ZIP_ER_NOZIP && code != ZIP_ER_INCONS, "this is not a .npz file, or it is truncated");
    zip_error_t error;
    zip_error_init_with_code(&error, code);
    const std::string message = zip_error_strerror(&error);
    zip_error_fini(&error);
    fail(ErrorKind::Io, "{}", message);
}

/// Reads one member of a ZIP archive. A compressed member cannot seek, so it is read and discarded to go forwards, and
/// reopened to go back.
class Member {
public:
    Member(Archive archive, uint64_t index) : archive_(std::move(archive)), index_(index) {}

    void read(uint64_t offset, uint64_t size, void* out) {
        if (!file_ || (offset < position_ && zip_file_is_seekable(file_.get()) != 1)) open();
        if (offset != position_ && zip_file_is_seekable(file_.get()) == 1 &&
            zip_fseek(file_.get(), static_cast<int64_t>(offset), SEEK_SET) == 0) {
            position_ = offset;
            hasJumped_ = true;
        }
        std::vector<char> skipped(std::min<uint64_t>(offset - position_, 1 << 20));
        while (position_ < offset) readNext(std::min<uint64_t>(offset - position_, skipped.size()), skipped.data());
        readNext(size, out);
    }

    /// Checks the member's CRC by reading to its end; later calls do nothing. libzip compares the CRC only on the read
    /// after the last byte, and only if it has seen every byte in order.
    void verify() {
        if (isVerified_) return;
        if (!file_ || hasJumped_) open();
        std::vector<char> rest(1 << 16);
        int64_t count = 0;
        while ((count = zip_fread(file_.get(), rest.data(), rest.size())) > 0) {
        }
        const std::string cause = count < 0 ? zip_file_strerror(file_.get()) : "";
        file_.reset();
        require(cause.empty(), "the archive is damaged: {}", cause);
        isVerified_ = true;
    }

private:
    void open() {
        zip_file_t* file = zip_fopen_index(archive_.get(), index_, 0);
        require(file != nullptr, "the archive cannot be read: {}", zip_strerror(archive_.get()));
        file_.reset(file, zip_fclose);
        position_ = 0;
        hasJumped_ = false;
    }

    void readNext(uint64_t size, void* out) {
        if (size > 0 && zip_fread(file_.get(), out, size) != size) {
            file_.reset();
            invalid("the archive is truncated or damaged");
        }
        position_ += size;
    }

    Archive archive_;
    uint64_t index_;
    std::shared_ptr<zip_file_t> file_;
    uint64_t position_ = 0;
    bool hasJumped_ = false, isVerified_ = false;
};

}  // namespace

bool isHdf5(const Path& path) { return extensionOf(path) == ".h5" || extensionOf(path) == ".hdf5"; }

bool holdsArrays(const Path& path) {
    return extensionOf(path) == ".npz" || extensionOf(path) == ".npy" || isHdf5(path);
}

std::vector<Array> openArrays(const Path& path) {
    const uint64_t size = fileSize(path);
    require(size > 0, "the file is empty");
    if (isHdf5(path)) return openDataSets(path);
    if (extensionOf(path) == ".npy")
        return {
            openNpy([path](uint64_t offset, uint64_t count, void* out) { readRange(path, offset, count, out); }, size)};
    const Archive archive = openArchive(path);
    std::vector<Array> arrays;
    for (int64_t index = 0; index < zip_get_num_entries(archive.get(), 0); ++index) {
        zip_stat_t entry;
        require(zip_stat_index(archive.get(), index, 0, &entry) == 0, "the archive is damaged");
        std::string name = entry.name;
        if (!name.ends_with(".npy")) continue;
        name.resize(name.size() - 4);
        const auto member = std::make_shared<Member>(archive, index);
        arrays.push_back(concerning(formatted("array '{}'", name), [&] {
            refuseInflating(std::min<uint64_t>(entry.comp_size, size), entry.size);
            return openNpy([member](uint64_t offset, uint64_t count, void* out) { member->read(offset, count, out); },
                           entry.size);
        }));
        arrays.back().name = name;
        arrays.back().rows = [member, read = arrays.back().rows](int64_t first, int64_t count) {
            Tensor rows = read(first, count);
            member->verify();
            return rows;
        };
    }
    require(!arrays.empty(), "the archive holds no NumPy array");
    return arrays;
}

bool isOwnNpz(const Path& path) {
    const Archive archive(zip_open(path.c_str(), ZIP_RDONLY, nullptr), zip_discard);
    const char* comment = archive ? zip_get_archive_comment(archive.get(), nullptr, ZIP_FL_ENC_RAW) : nullptr;
    return comment != nullptr && comment == kComment;
}

void writeNpz(const Path& path, const std::vector<std::pair<std::string, Tensor>>& arrays) {
    std::list<std::string> contents;  // must outlive zip_close(), which is when libzip reads the buffers
    int code = 0;
    std::unique_ptr<zip_t, void (*)(zip_t*)> archive(zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, &code),
                                                     zip_discard);
    if (!archive) fail(ErrorKind::Io, "cannot create {}", path.filename());
    for (const auto& [name, tensor] : arrays) {
        const std::string& bytes =
            contents.emplace_back(concerning(formatted("output '{}'", name), [&] { return npyBytes(tensor); }));
        zip_source_t* source = zip_source_buffer(archive.get(), bytes.data(), bytes.size(), 0);
        const int64_t index =
            zip_file_add(archive.get(), (name + ".npy").c_str(), source, ZIP_FL_ENC_UTF_8 | ZIP_FL_OVERWRITE);
        if (index < 0) zip_source_free(source);
        if (index < 0 || zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0) != 0)
            fail(ErrorKind::Io, "cannot write: {}", zip_strerror(archive.get()));
    }
    zip_set_archive_comment(archive.get(), kComment.data(), kComment.size());
    if (zip_close(archive.get()) != 0) fail(ErrorKind::Io, "cannot write: {}", zip_strerror(archive.get()));
    std::ignore = archive.release();
}

}  // namespace ql

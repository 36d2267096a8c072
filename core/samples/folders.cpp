#include "core/samples/folders.h"

#include <algorithm>
#include <fstream>

#include "core/samples/picture.h"
#include "core/support/names.h"

namespace ql {
namespace {

namespace fs = std::filesystem;

bool endsIn(const Path& path, std::initializer_list<std::string_view> endings) {
    return std::ranges::count(endings, extensionOf(path)) > 0;
}

/// Whether the extension is that of a picture or sound format that cannot be read. Camera raw files are listed because
/// they start like a TIFF, but their first page is only a thumbnail.
bool holdsOtherMedia(const Path& path) {
    return endsIn(path, {".avif", ".gif", ".heic", ".heif", ".jxl", ".jp2", ".pgm", ".ppm", ".dcm", ".exr", ".arw",
                         ".cr2", ".dng", ".nef", ".aac", ".m4a", ".wma", ".aif", ".aiff"});
}

bool isPicture(const Path& path) {
    if (holdsPicture(path)) return true;
    if (std::error_code unknown; holdsSound(path) || holdsOtherMedia(path) || !fs::is_regular_file(path, unknown))
        return false;
    std::array<char, 32> start{};
    std::ifstream(path, std::ios::binary).read(start.data(), start.size());
    return startsAsPicture({start.data(), start.size()});
}

Media mediaIn(const Path& folder, const Progress& progress) {
    constexpr int kDeepest = 8;  // limits the depth, since symbolic links may form a cycle
    const std::string start = folder.string();
    std::string pictures;
    std::string sounds;
    std::vector<std::string> endings;
    int64_t skipped = 0;
    std::error_code cause;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink, cause), end;
         !cause && entry != end; entry.increment(cause)) {
        progress.stopIfCancelled();
        const Path name = entry->path().filename();
        const bool isHidden = isHiddenName(name.string());
        if (isHidden || entry.depth() >= kDeepest) entry.disable_recursion_pending();
        if (std::error_code unknown; isHidden || entry->is_directory(unknown)) continue;
        if (holdsSound(name) || isPicture(entry->path()))
            (holdsSound(name) ? sounds : pictures).append(entry->path().string(), start.size()).push_back('\0');
        if (!holdsOtherMedia(name)) continue;
        ++skipped;
        if (std::ranges::count(endings, extensionOf(name)) == 0) endings.push_back(extensionOf(name));
    }
    if (cause) fail(ErrorKind::Io, "cannot read: {}", cause.message());
    if (skipped > 0)
        progress.warn(formatted("{}: {} of other formats ({}) will not be used", start, countText(skipped, "file"),
                                joinText(endings)));
    return {{start, std::move(pictures)}, {start, std::move(sounds)}};
}

}  // namespace

bool holdsPicture(const Path& path) {
    return endsIn(path, {".jpg", ".jpeg", ".jfif", ".png", ".webp", ".tif", ".tiff", ".bmp"});
}
bool holdsSound(const Path& path) { return endsIn(path, {".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3"}); }
bool holdsTable(const Path& path) { return endsIn(path, {".csv", ".tsv", ".jsonl"}); }

FileList feedFilesIn(const Path& folder) {
    std::string names;
    std::error_code cause;
    for (const auto& entry : fs::directory_iterator(folder, cause)) {
        const std::string name = entry.path().filename().string();
        const bool isFeed =
            entry.is_directory(cause) ? name.starts_with("test_data_set_") : endsIn(name, {".npz", ".npy"});
        if (isFeed && !isHiddenName(name)) names.append(name).push_back('\0');
    }
    if (cause) fail(ErrorKind::Io, "cannot read: {}", cause.message());
    return {(folder / "").string(), std::move(names)};
}

Media mediaAt(const Path& source, const Progress& progress) {
    if (std::error_code missing; !fs::is_directory(source, missing))
        return {isPicture(source) ? FileList::of(source.string()) : FileList(),
                holdsSound(source) ? FileList::of(source.string()) : FileList()};
    // A single array file among several pictures or clips is more likely to be their labels than a feed.
    const size_t feeds = feedFilesIn(source).size();
    const Media found = feeds <= 1 ? mediaIn(source, progress) : Media();
    return {found.pictures.size() > feeds ? found.pictures : FileList(),
            found.sounds.size() > feeds ? found.sounds : FileList()};
}

}  // namespace ql

#include "core/project/feed_folder.h"

#include "core/samples/npz.h"

namespace ql {

namespace fs = std::filesystem;

void FeedFolder::refuseOtherContents(const Path& folder) {
    if (!fs::exists(folder)) return;
    require(fs::is_directory(folder), "this is a file; name a folder");
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename().string();
        const bool isNumbered =
            name.ends_with(".npz") && name.size() >= 8 && name.find_first_not_of("0123456789") == name.size() - 4;
        require(isNumbered && entry.is_regular_file() && isOwnNpz(entry.path()),
                "the folder holds '{}', which is not marked as the result of a run; name a new or empty folder", name);
    }
}

FeedFolder::FeedFolder(const Path& folder) : folder_(folder), staged_(folder, OutputType::Folder) {
    concerning(folder_, [&] { refuseOtherContents(folder_); });
    fs::create_directory(staged_.path());
}

void FeedFolder::add(const Model& model, const std::vector<TensorId>& tensors, const std::vector<Tensor>& values) {
    std::vector<std::pair<std::string, Tensor>> arrays;
    arrays.reserve(values.size());
    for (size_t i = 0; i < values.size(); ++i) arrays.emplace_back(model[tensors[i]].name, values[i]);
    concerning(folder_, [&] { writeNpz(staged_.path() / formatted("{:04}.npz", count_++), arrays); });
}

void FeedFolder::commit() {
    concerning(folder_, [&] {
        refuseOtherContents(folder_);  // a long run leaves time to put something there
        staged_.commit();
    });
}

}  // namespace ql

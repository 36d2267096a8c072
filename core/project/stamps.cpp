#include "core/project/stamps.h"

#include "core/samples/given_arrays.h"
#include "core/support/code_reference.h"
#include "core/task/side_files.h"

namespace ql {
namespace {

/// Adds the file's name, size and time of change to the key. A missing file adds its name.
Key withStampOf(const Key& key, const Path& file) {
    std::error_code missing;
    return key.with(formatted("{} {} {}", std::filesystem::absolute(file, missing),
                              std::filesystem::file_size(file, missing),
                              std::filesystem::last_write_time(file, missing).time_since_epoch().count()));
}

}  // namespace

Key stampOf(const Model& model, const Recipe& recipe) {
    Key key = withStampOf(withStampOf(withStampOf({}, recipe.data.model), model.path), recipe.task.classNames);
    for (const Path& file : model.dataFiles) key = withStampOf(key, file);
    for (const char* name : {"config.json", "genai_config.json", "generation_config.json", "preprocessor_config.json",
                             "processor_config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja",
                             "chat_template.json"})
        key = withStampOf(key, sideFile(model.path, name));
    return key;
}

Key contentsOf(const Samples& samples, const SampleOptions& options, const Progress& progress) {
    Key key = withStampOf(withStampOf({}, options.labels), options.preparation.text.tokenizer);
    key = withStampOf(key, options.preparation.text.chatTemplate);
    for (const Path& source : {options.source, options.moreSamples}) {
        key = withStampOf(key, source);
        if (isCodeReference(source))
            key = key.with(concerning(source, [&] {
                return options.supplier->arraysFor(source, options.feedsNeeded(), progress).key(progress);
            }));
    }
    std::set<Path> subfolders;  // whose time changes when a file is added
    for (const FileList& files : {samples.files, samples.moreFiles}) {
        for (size_t i = 0; i < files.size(); ++i) {
            key = withStampOf(key, files[i]);
            if (files.size() > 1) subfolders.insert(Path(files[i]).parent_path());
        }
    }
    for (const Path& folder : subfolders) key = withStampOf(key, folder);
    return key;
}

}  // namespace ql

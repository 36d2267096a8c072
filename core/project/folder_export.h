// Writes a model's folder anew, with other models in place of some of its own.
#pragma once

#include "core/model/model.h"
#include "core/model/model_folder.h"

namespace ql {

/// Whether an export to `output` is a folder: the source must be one, and the output must end with a slash, exist as a
/// folder, or have no extension.
bool namesFolderExport(const Path& source, const Path& output);

/// The folder that an export is making. It takes its place whole at commit(), and without that leaves nothing behind.
///
/// Side files are copied, and so are the folder's other models, such as a vision encoder. Other precisions of the same
/// models, checkpoints, and files that no loader reads are left out.
class FolderExport {
public:
    /// `replaced` are the folder's models that the caller will write. `inputs` are files such as samples and recipes,
    /// which are never copied. Throws if `output` holds a file that the export would not write again.
    FolderExport(ModelFolder source, const Path& output, const std::vector<ModelPtr>& replaced,
                 const std::vector<Path>& inputs);

    /// Returns where to write the export of one of the replaced models.
    Path stagedFileOf(const Model& model) const { return staged_.path() / relativePathOf(model.path); }
    /// Returns the name of that export's external data, or an empty name if the source has none.
    static std::string dataNameOf(const Model& model);
    void commit();

    /// The source's files that are not in the export, relative to its folder.
    const std::vector<std::string>& leftOut() const { return leftOut_; }

private:
    Path relativePathOf(const Path& file) const;
    void chooseFiles(const std::vector<ModelPtr>& replaced, const std::vector<Path>& inputs);
    void refuseLosingFiles() const;
    void declareExternalData() const;

    ModelFolder source_;
    Path output_;
    StagedOutput staged_;
    std::set<Path> copied_, rewritten_;     // relative to the folder
    std::map<std::string, size_t> chunks_;  // the number of external data files of each model, by its file's name
    bool joinsChunks_ = false;
    std::vector<std::string> leftOut_;
};

}  // namespace ql

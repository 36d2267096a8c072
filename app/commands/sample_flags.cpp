#include "app/commands/sample_flags.h"

#include "app/user_code/python_process.h"
#include "core/model/dimensions.h"
#include "core/support/numbers.h"

namespace ql::cli {

void SampleFlags::declare(std::vector<Option>& options, bool needsData) {
    options.insert(
        options.end(),
        {
            {"--data", &given_.files.samples,
             "Samples: arrays (.npz, .npy, .h5), text, chats or a table (.txt, .csv, .tsv, .jsonl), a folder of .npz "
             "files, "
             "pictures or clips, random[:N], or feeds from Python as FILE.py:NAME",
             needsData},
            {"--more-data", &given_.files.moreSamples,
             "More samples, read as --data is and mixed with them, to calibrate on both"},
            {"--python", &python_,
             "The Python for a FILE.py:NAME, a chat template or onnxruntime-genai (default: QUANTLENS_PYTHON, or "
             "python3)"},
            {"--samples", &limit_, "Use only the first N feeds"},
            {"--batch", &batch_, "Samples in each feed, where the model leaves that open (default 1)"},
            {"--dim", &dims_,
             "NAME=SIZE of an open dimension, for shapes, MACs and random samples. An export gets that fixed size; "
             "repeatable"},
            {"--labels", &given_.files.labels,
             "Each sample's class or transcript, as an array or a text or CSV file (default: a table's column, or the "
             "subfolders); or the pictures' objects, as a COCO file or a folder of YOLO's"},
            {"--label-column", &given_.files.labelColumn,
             "The column of --labels or of a table of samples, or an array among the samples: its name, or its number "
             "from 1"},
            {"--preprocessor", &given_.steps.preprocessor,
             "Pictures and sound: follow this preprocessor_config.json (default: the model's own); other options go on "
             "top of it"},
            {"--sample-rate", &given_.steps.sampleRate,
             "Sound: the model's rate in Hz (default: from its preprocessor_config.json)"},
            {"--features", &given_.steps.features, "Sound: waveform or log-mel (default: by the input's shape)"},
            {"--preset", &given_.steps.preset,
             "Pictures, in place of the model's own file: unit (0 to 1), imagenet, yolo, signed (-1 to 1) or bytes (0 "
             "to 255)"},
            {"--size", &given_.steps.size, "Pictures: WIDTHxHEIGHT, where the model leaves that open"},
            {"--fit", &given_.steps.fit, "Pictures: stretch, crop, letterbox, stretch-crop or shorter-side"},
            {"--crop-share", &given_.steps.cropShare, "Pictures: the share of the shorter side that the crop keeps"},
            {"--pad", &given_.steps.pad, "Pictures: the grey of a letterbox's bars"},
            {"--filter", &given_.steps.filter, "Pictures: bilinear or bicubic"},
            {"--channels", &given_.steps.channels, "Pictures: rgb, bgr or grey"},
            {"--layout", &given_.steps.layout, "Pictures: nchw or nhwc"},
            {"--scale", &given_.steps.scale, "Pictures: the input is (byte * scale - mean) / std; such as 1/255"},
            {"--mean", &given_.steps.mean, "Pictures: one number, or three with commas"},
            {"--std", &given_.steps.deviation, "Pictures: one number, or three with commas"},
        });
    fields_.declare(options, RecipeField::Group::Samples);
}

void SampleFlags::declareTestSet(std::vector<Option>& options) {
    options.insert(options.end(),
                   {{"--test-data", &given_.files.testSamples,
                     "Samples that only judge, read as --data is; no range, recovery or search sees them"},
                    {"--test-labels", &given_.files.testLabels, "Their labels, as for --labels"}});
    declareMetric(options);
}

Recipe SampleFlags::forChosenPart(Recipe recipe) const {
    if (namesPart()) fieldWithOption("--part")->setFromOption(recipe, fields_.valuesOf("--part"));
    return recipe;
}

void SampleFlags::applyTo(Recipe& recipe, const Progress& progress) const {
    fields_.applyTo(recipe);
    given_.applyTo(recipe, progress);
    for (const auto& [name, size] : parseDimensions(dims_)) recipe.dims[name] = size;
}

void SampleFlags::open(Workbench& bench, Project& project, const Progress& progress, bool mayGuess) const {
    require(limit_ > 0, "--samples must be positive");
    if (!bench.code) bench.code = userCodeInProcessOf(python_);
    project.code = bench.code;
    project.python = python_;
    for (const Path& typed : {files().samples, files().moreSamples, files().testSamples}) project.code->allow(typed);
    for (const std::string& typed : fields_.valuesOf("--metric")) project.code->allow(typed);
    project.feeding = {batch_, limit_, parseDimensions(dims_)};
    project.preprocessorFile = given_.steps.preprocessor;
    SampleOptions options = project.recipe.sampleOptions();
    options.mayGuess = mayGuess;
    if (!files().samples.empty()) bench.openSamples(project, options, progress);
    project.openTestSet(progress);
}

}  // namespace ql::cli

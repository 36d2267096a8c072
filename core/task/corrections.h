// The parts of a task that are otherwise inferred from the model, as a user can state them.
#pragma once

#include "core/model/model.h"

namespace ql {

enum class Role : uint8_t {
    Other,
    Tokens,
    Mask,  // the attention mask, which covers both the past and the new tokens
    Positions,
    TokenTypes,
    Embeddings,    // the embedded tokens, as [batch, tokens, width], which a decoder may take in place of their ids
    Past,          // cached keys or values, as [batch, heads, tokens, size]
    UsesCache,     // selects which branch of a merged decoder runs
    LogitsToKeep,  // how many of the last tokens get logits; 0 for all
    Logits,        // an output with a score for each class at each token
    Present,       // an output of keys or values, which is a Past input of the next step
};

constexpr std::array<std::string_view, 11> kRoleNames{"other",          "tokens",     "mask",   "positions",
                                                      "token-types",    "embeddings", "past",   "uses-cache",
                                                      "logits-to-keep", "logits",     "present"};

/// How a detector gives its boxes. The two YOLO forms have centres, sizes and scores in one output, and only the first
/// has an objectness. In the others, the coordinates are an output of their own, or are followed by one score and a
/// class. CornersYx has each corner's y first, as TensorFlow does.
enum class BoxForm : uint8_t { Auto, Yolov5, Yolov8, Corners, Centres, CornersYx };
constexpr std::array<std::string_view, 6> kBoxFormNames{"auto", "yolov5", "yolov8", "corners", "centres", "corners-yx"};

/// The least score of a box that counts, unless the user states another.
constexpr double kUsualBoxThreshold = 0.25;

struct Corrections {
    /// Those that are attached to the model; empty ones if there are none.
    static const Corrections& of(const Model& model);

    std::map<std::string, Role> roles;  // by the name of an input or an output
    std::vector<std::string> classNames;
    BoxForm boxes = BoxForm::Auto;
    double boxThreshold = kUsualBoxThreshold;
    bool isPartOfPair = false;  // whether the model was opened as the encoder or the decoder of a folder with both
};

/// Returns a copy of the model, with the same ids and weights, that carries the corrections. It refuses a role that
/// names no input or output, or that does not fit the tensor.
ModelPtr withCorrections(const Model& model, Corrections corrections);

}  // namespace ql

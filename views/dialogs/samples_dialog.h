#pragma once

#include <QDialog>

#include "views/jobs.h"
#include "views/snapshot.h"

class QLabel;
class QSpinBox;

namespace ql {

class SampleForm;
class SampleList;

/// How samples become the model's input, with a few of them as the model will get them, and FP32's answers.
class SamplesDialog : public QDialog {
public:
    /// Settings that the options lack start from the model's side files, or from its answers. Pictures whose scaling
    /// neither settles cannot be accepted until the user chooses it.
    SamplesDialog(const Snapshot& snapshot, SampleKind kind, SampleOptions options, QWidget* parent);

    /// Refuses a field that holds no number.
    SampleOptions options() const;

private:
    void followPreprocessor(SampleKind kind);
    void preview();
    /// `note` says where the settings of these samples came from.
    void adopt(const Samples& samples, const QString& note);
    void answer(const Samples& samples, const Preparation& settings);
    /// Runs on the jobs' thread.
    Evaluation evaluate(const Samples& samples, const Preparation& settings, const Progress& progress);
    bool drawsRecipe(const Samples& samples) const;
    void refuse(const QString& message);

    ModelPtr model_;  // that takes the samples
    std::optional<ModelPair> parts_;
    std::shared_ptr<const Outcome> outcome_;  // of the recipe; may be null
    SampleOptions options_;
    QString pickedUp_;
    SampleForm* form_ = nullptr;
    QSpinBox* cap_;
    SampleList* list_;
    QLabel *caption_, *notes_;
    QPushButton* accept_;
    std::optional<Session> session_, quantized_;  // on the jobs' thread only
    Jobs jobs_{Jobs::Cores::One};
};

}  // namespace ql

#include "views/dialogs/samples_dialog.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QFileInfo>
#include <QLabel>
#include <QPushButton>
#include <QSpinBox>

#include "core/analysis/pair_evaluation.h"
#include "core/samples/npz.h"
#include "core/samples/stream.h"
#include "core/task/preprocessor.h"
#include "views/controls.h"
#include "views/dialogs/sample_forms.h"
#include "views/sample_list.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kShown = 4;

QString captionOf(const Samples& samples) {
    const Feed feed = samples.read(0);
    QString count = qt(countText(samples.available, "sample")) +
                    (samples.labelsOf || !samples.labelFile.empty() ? ", with labels" : "");
    if (feed.empty() || feed[0].size() == 0) return count;
    const auto [least, greatest] = cpu::finiteRange(feed[0].to(DType::Float32));
    return count + ". The first is " + qt(ValueType::of(feed[0].type(), feed[0].shape()).shapeText()) + ", from " +
           numberText(least) + " to " + numberText(greatest);
}

}  // namespace

SamplesDialog::SamplesDialog(const Snapshot& snapshot, SampleKind kind, SampleOptions options, QWidget* parent)
    : QDialog(parent),
      model_(snapshot.open->reader()),
      parts_(snapshot.open->parts),
      outcome_(snapshot.outcome),
      options_(std::move(options)),
      cap_(countBox(options_.maxSamples, 100'000'000, "all")),
      list_(new SampleList("preview", SampleList::Shows::Input)),
      caption_(plainLabel({}, true)),
      notes_(plainLabel({}, true)) {
    setObjectName("preprocessing");
    setWindowTitle("Samples from " + QFileInfo(qt(options_.source)).fileName());
    followPreprocessor(kind);
    form_ = SampleForm::of(*model_, kind, options_);
    form_->addField("Use at m&ost", cap_);
    cap_->setObjectName("cap");
    cap_->setToolTip("So many samples are drawn evenly, and across the classes");
    caption_->setObjectName("caption");
    notes_->setObjectName("notes");
    notes_->setForegroundRole(QPalette::PlaceholderText);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    accept_ = buttons->button(QDialogButtonBox::Ok);
    accept_->setEnabled(false);

    auto* right = new QVBoxLayout;
    for (QWidget* widget : std::array<QWidget*, 4>{caption_, list_, notes_, buttons})
        right->addWidget(widget, widget == list_ ? 1 : 0);
    auto* row = new QHBoxLayout(this);
    row->addWidget(form_);
    row->addSpacing(8);
    row->addLayout(right, 1);
    form_->setFixedWidth(fontMetrics().averageCharWidth() * 48);
    resize(940, 580);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(form_, &SampleForm::changed, this, &SamplesDialog::preview);
    connect(&jobs_, &Jobs::failed, this, [this](const QString& message) {
        if (jobs_.speaker() == Lane::Run) return notes_->setText(message);  // the samples themselves were read
        refuse(message);
    });
    preview();
}

void SamplesDialog::followPreprocessor(SampleKind kind) {
    const Medium medium = kind == SampleKind::Sound ? Medium::Sound : Medium::Pictures;
    const bool isUnset = kind == SampleKind::Pictures ? !options_.preparation.preprocessing
                                                      : kind == SampleKind::Sound && !options_.preparation.sound;
    if (!isUnset) return;
    try {
        const Path file = preprocessorFileOf(model_->path, medium);
        if (file.empty() && medium == Medium::Sound)
            pickedUp_ = "The model has no preprocessor_config.json, so choose the settings that it was trained with.";
        if (file.empty()) return;
        const Preparation found = readPreprocessor(file, medium);
        options_.preparation.preprocessing = found.preprocessing;
        options_.preparation.sound = found.sound;
        options_.preparation.provenance = found.provenance;
        pickedUp_ = "The settings were picked up from the model's " + qt(fileNameOf(file)) + ".";
    } catch (const Error& error) {
        // For pictures, the preview itself reports this until the user states the scaling.
        if (medium == Medium::Sound) pickedUp_ = qt(error.what()) + ". Choose the settings that it was trained with.";
    }
}

void SamplesDialog::adopt(const Samples& samples, const QString& note) {
    pickedUp_ = note;
    options_.preparation.provenance = samples.provenance;
    form_->adopt(samples);  // which previews again
}

SampleOptions SamplesDialog::options() const {
    SampleOptions chosen = options_;
    form_->writeTo(chosen);
    chosen.maxSamples = cap_->value();
    return chosen;
}

void SamplesDialog::refuse(const QString& message) {
    list_->present({});
    caption_->setText(message);
    notes_->setText(pickedUp_);
    accept_->setEnabled(false);
}

void SamplesDialog::preview() {
    jobs_.drop(Lane::Samples);
    jobs_.drop(Lane::Run);
    SampleOptions few;
    try {
        few = options();
    } catch (const Error& error) {
        return refuse(qt(error.what()));
    }
    if (isHdf5(few.source)) {  // which only the document's jobs may read
        caption_->setText("Arrays are used as they are.");
        return accept_->setEnabled(true);
    }
    few.maxSamples = kShown;
    few.mayGuess = true;
    few.hasTextLabels = parts_.has_value();
    const bool isOpen = few.preparation.preprocessing && few.preparation.preprocessing->scalingIsOpen;
    if (isOpen) refuse("Looking for the model's preprocessing…");
    if (few.preparation.preprocessing == Preprocessing{.scalingIsOpen = true}) few.preparation.preprocessing.reset();
    jobs_.start(Lane::Samples, {}, [this, few, isOpen](const Jobs::Context& job) {
        QStringList notes;
        const auto keep = [&](const std::string& note) {
            const std::string subject = formatted("{}: ", few.source);
            const QString words = qt(note.starts_with(subject) ? note.substr(subject.size()) : note);
            notes << words.left(1).toUpper() + words.mid(1) + ".";
        };
        const Samples samples = openSamples(model_, few, {job.progress.cancelled, {}, keep});
        if (isOpen && samples.preprocessing && !samples.isGuessed())
            return job.post([=, this] { adopt(samples, notes.value(0)); });
        std::vector<AnsweredSample> shown;
        for (size_t index = 0; samples.show && index < samples.count; ++index) {
            if (samples.stream && samples.stream->stepOf(index) > 0) continue;
            const auto [name, exhibit] = samples.show(index, 0);
            shown.push_back({name, exhibit});
        }
        job.post([=, this, caption = captionOf(samples)] {
            list_->present(shown);
            caption_->setText(caption);
            notes_->setText((QStringList(pickedUp_) + notes).join(' ').trimmed());
            accept_->setEnabled(!samples.isGuessed());
            if (!samples.stream) answer(samples, few.preparation);
        });
    });
}

bool SamplesDialog::drawsRecipe(const Samples& samples) const {
    return samples.kind == SampleKind::Pictures && outcome_ && outcome_->plan.changesAnything() &&
           !outcome_->plan.isPending;
}

Evaluation SamplesDialog::evaluate(const Samples& samples, const Preparation& settings, const Progress& progress) {
    if (!session_) session_.emplace(*model_, Engine{.streamsWeights = true});
    const RunModel run = [&](const Feed& feed) { return session_->run(feed, {}, progress); };
    if (parts_)
        return evaluatePair(Seq2Seq(*parts_, settings), {run, runnerFor(*parts_->decoder, {}, progress)}, {}, {samples},
                            progress)
            .evaluation;
    Evaluator evaluator(*model_, {samples});
    for (size_t index = 0; index < samples.count; ++index) {
        const Feed feed = samples.read(index);
        const std::vector<Tensor> outputs = run(feed);
        if (drawsRecipe(samples) && !quantized_) quantized_.emplace(outcome_->plan.model, Engine());
        evaluator.add(index, feed, outputs, quantized_ ? quantized_->run(feed, {}, progress) : outputs);
    }
    return evaluator.result();
}

void SamplesDialog::answer(const Samples& samples, const Preparation& settings) {
    jobs_.start(Lane::Run, {}, [this, samples, settings](const Jobs::Context& job) {
        job.post([this, hasRecipe = drawsRecipe(samples),
                  answered = evaluate(samples, settings, {job.progress.cancelled}).worst] {
            if (!answered.empty()) list_->present(answered, hasRecipe);
        });
    });
}

}  // namespace ql

#include "views/dialogs/sample_forms.h"

#include <QCheckBox>
#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QSpinBox>

#include "core/quant/recipe/recipe_fields.h"
#include "core/samples/folders.h"
#include "core/samples/stream_samples.h"
#include "core/support/csv.h"
#include "core/support/numbers.h"
#include "views/controls.h"
#include "views/strings.h"

namespace ql {
namespace {

QComboBox* choiceOf(const QStringList& titles) {
    auto* box = new QComboBox;
    box->addItems(titles);
    return box;
}

QLineEdit* fieldOf(const QString& name, const std::string& words, const QString& forNothing) {
    auto* field = new QLineEdit(qt(words));
    field->setObjectName(name);
    field->setPlaceholderText(forNothing);
    return field;
}

std::string wordsOf(const QLineEdit* field) { return field->text().trimmed().toStdString(); }

QString listText(const std::vector<double>& numbers) {
    QStringList parts;
    for (const double number : numbers) parts << qt(number == 1.0 / 255 ? "1/255" : formatted("{}", number));
    return parts.join(", ");
}

class PictureForm : public SampleForm {
public:
    explicit PictureForm(const Preprocessing& given) {
        form->addRow("&Preset", preset_);
        for (const auto& [title, widget] : {std::pair<const char*, QWidget*>("&Width", width_),
                                            {"&Height", height_},
                                            {"&Fit", fit_},
                                            {"Crop &keeps", cropShare_},
                                            {"&Bars' grey", pad_},
                                            {"F&ilter", filter_},
                                            {"&Channels", channels_},
                                            {"&Layout", order_},
                                            {"&Scale", scale_},
                                            {"&Mean", mean_},
                                            {"St&d", deviation_}})
            addField(title, widget);
        QLabel* formula = plainLabel("input = (byte × scale − mean) / std");
        formula->setForegroundRole(QPalette::PlaceholderText);
        form->addRow(formula);
        preset_->setObjectName("preset");
        connect(preset_, &QComboBox::activated, this, [this](int index) {
            Preprocessing chosen = presetNamed(kPresetNames[index]);
            std::tie(chosen.width, chosen.height) = std::pair(width_->value(), height_->value());
            fill(chosen);
        });
        connect(this, &SampleForm::changed, this, [this] {
            const auto fit = static_cast<Preprocessing::Fit>(fit_->currentIndex());
            cropShare_->setEnabled(Preprocessing{.fit = fit}.crops());
            pad_->setEnabled(fit == Preprocessing::Fit::Letterbox);
        });
        fill(given);
    }

    void writeTo(SampleOptions& options) const override {
        const bool isOpen = (wordsOf(scale_) + wordsOf(mean_) + wordsOf(deviation_)).empty();
        const auto wordsOr = [](const QLineEdit* field, const char* usual) {
            return wordsOf(field).empty() ? usual : wordsOf(field);
        };
        Preprocessing steps{width_->value(),
                            height_->value(),
                            static_cast<Preprocessing::Fit>(fit_->currentIndex()),
                            parseNumber(wordsOf(cropShare_), "Crop keeps"),
                            pad_->value(),
                            static_cast<Preprocessing::Filter>(filter_->currentIndex()),
                            static_cast<Preprocessing::Channels>(channels_->currentIndex()),
                            static_cast<Preprocessing::Order>(order_->currentIndex()),
                            parseNumber(wordsOr(scale_, "1/255"), "Scale"),
                            parseNumbers(wordsOr(mean_, "0"), "Mean"),
                            parseNumbers(wordsOr(deviation_, "1"), "Std"),
                            roundsAsTransformers_,
                            isOpen};
        options.preparation.preprocessing = steps;
        steps.width = steps.height = 0;
        const auto preset = std::ranges::find(kPresetNames, steps, presetNamed);
        const QSignalBlocker quiet(preset_);
        preset_->setPlaceholderText(isOpen ? "choose one" : "your own");
        preset_->setCurrentIndex(preset != kPresetNames.end() ? static_cast<int>(preset - kPresetNames.begin()) : -1);
    }

    void adopt(const Samples& samples) override {
        if (samples.preprocessing) fill(*samples.preprocessing);
    }

private:
    void fill(const Preprocessing& steps) {
        roundsAsTransformers_ = steps.roundsAsTransformers;
        for (const auto& [box, index] : {std::pair(fit_, static_cast<int>(steps.fit)),
                                         {filter_, static_cast<int>(steps.filter)},
                                         {channels_, static_cast<int>(steps.channels)},
                                         {order_, static_cast<int>(steps.order)}})
            box->setCurrentIndex(index);
        for (const auto& [box, value] : {std::pair(width_, steps.width), {height_, steps.height}, {pad_, steps.pad}})
            box->setValue(static_cast<int>(value));
        for (const auto& [field, numbers] : {std::pair(cropShare_, std::vector{steps.cropShare}),
                                             {scale_, {steps.scale}},
                                             {mean_, steps.mean},
                                             {deviation_, steps.deviation}})
            field->setText(steps.scalingIsOpen && field != cropShare_ ? QString() : listText(numbers));
        emit changed();
    }

    QComboBox* preset_ = choiceOf({"0 to 1", "ImageNet", "YOLO", "−1 to 1", "0 to 255"});
    QComboBox* fit_ =
        choiceOf({"stretch", "crop the centre", "letterbox", "stretch, then crop", "by the shorter side"});
    QComboBox* filter_ = choiceOf({"bilinear", "bicubic"});
    QComboBox* channels_ = choiceOf({"as the model has", "RGB", "BGR", "grey"});
    QComboBox* order_ = choiceOf({"as the model has", "NCHW", "NHWC"});
    QSpinBox *width_ = countBox(0, 16384, "the model's"), *height_ = countBox(0, 16384, "the model's"),
             *pad_ = countBox(0, 255);
    QLineEdit *cropShare_ = new QLineEdit, *scale_ = fieldOf("scale", "", "1/255"), *mean_ = fieldOf("mean", "", "0"),
              *deviation_ = fieldOf("std", "", "1");
    bool roundsAsTransformers_ = false;
};

class SoundForm : public SampleForm {
public:
    explicit SoundForm(const SoundSettings& given) : given_(given), rate_(countBox(given.rate, 384'000)) {
        rate_->setSuffix(" Hz");
        features_->setCurrentIndex(static_cast<int>(given.features));
        normalizes_->setChecked(given.normalizes);
        addField("Sample &rate", rate_);
        addField("&Features", features_);
        addField({}, normalizes_);
    }

    void writeTo(SampleOptions& options) const override {
        SoundSettings& sound = options.preparation.sound.emplace(given_);
        sound.rate = rate_->value();
        sound.features = static_cast<SoundSettings::Features>(features_->currentIndex());
        sound.normalizes = normalizes_->isChecked();
    }

private:
    SoundSettings given_;
    QSpinBox* rate_;
    QComboBox* features_ = choiceOf({"as the model has", "waveform", "log-mel"});
    QCheckBox* normalizes_ = new QCheckBox("&Normalise each clip");
};

/// For the clips of a model with a memory.
class StreamForm : public SampleForm {
public:
    explicit StreamForm(const Preparation& given)
        : rate_(countBox(given.sound.value_or(SoundSettings()).rate, 384'000)),
          chunk_(countBox(given.stream.chunk, 1 << 24, "the model's")),
          context_(countBox(given.stream.context, 1 << 24, "none")) {
        std::vector<std::string> pairs;
        pairs.reserve(given.stream.feedback.size());
        for (const auto& [input, output] : given.stream.feedback) pairs.push_back(formatted("{}={}", output, input));
        feedback_ = fieldOf("feedBack", joinText(pairs), "found by their names");
        feedback_->setToolTip("OUTPUT=INPUT for each state, with commas");
        rate_->setSuffix(" Hz");
        chunk_->setObjectName("chunk");
        addField("Sample &rate", rate_);
        addField("New samples a &step", chunk_);
        addField("&Earlier samples", context_);
        addField("&Feed back", feedback_);
    }

    void writeTo(SampleOptions& options) const override {
        Recipe parsed;
        for (const std::string& pair : splitAtCommas(wordsOf(feedback_)))
            fieldWithOption("--feed-back")->setFromOption(parsed, {trimmed(pair)});
        options.preparation.sound = SoundSettings{.rate = rate_->value()};
        options.preparation.stream = {chunk_->value(), context_->value(), parsed.task.stream.feedback};
    }

private:
    QSpinBox *rate_, *chunk_, *context_;
    QLineEdit* feedback_ = nullptr;
};

/// For lines of text, a table of text, or a table of numbers.
class TextForm : public SampleForm {
public:
    TextForm(const SampleOptions& options, bool isText)
        : tokenizer_(fieldOf("tokenizer", options.preparation.text.tokenizer.string(), "the model's tokenizer.json")),
          first_(fieldOf("textColumn",
                         options.preparation.text.columns.empty() ? "" : options.preparation.text.columns[0],
                         "found by itself")),
          second_(fieldOf("pairColumn",
                          options.preparation.text.columns.size() < 2 ? "" : options.preparation.text.columns[1],
                          "none")),
          labels_(fieldOf("labelColumn", options.labelColumn, "found by itself")),
          window_(countBox(options.preparation.text.window, 1 << 20, "a sample for each line")),
          maxTokens_(countBox(options.preparation.text.maxTokens, 1 << 20, "the model's limit")),
          isText_(isText) {
        const bool isTable = holdsTable(options.source);
        for (const auto& [title, field, isShown] :
             {std::tuple<const char*, QWidget*, bool>("&Text column", first_, isText && isTable),
              {"&Pair's column", second_, isText && isTable},
              {"&Label column", labels_, isTable},
              {"To&kenizer", tokenizer_, isText},
              {"&Window of tokens", window_, isText},
              {"T&runcate to", maxTokens_, isText}}) {
            addField(title, field);
            form->setRowVisible(field, isShown);
        }
        window_->setObjectName("window");
        for (QLineEdit* field : {first_, second_, labels_}) field->setToolTip("A title, or a number from 1");
    }

    void writeTo(SampleOptions& options) const override {
        options.labelColumn = wordsOf(labels_);
        options.preparation.text = isText_ ? TextSettings{wordsOf(tokenizer_),
                                                          window_->value(),
                                                          {wordsOf(first_), wordsOf(second_)},
                                                          maxTokens_->value(),
                                                          options.preparation.text.chatTemplate}
                                           : TextSettings();
        std::erase(options.preparation.text.columns, "");
    }

private:
    QLineEdit *tokenizer_, *first_, *second_, *labels_;
    QSpinBox *window_, *maxTokens_;
    bool isText_;
};

class EmptyForm : public SampleForm {
public:
    void writeTo(SampleOptions& /*options*/) const override {}
};

}  // namespace

SampleForm::SampleForm() : form(new QFormLayout(this)) { form->setContentsMargins({}); }

SampleForm* SampleForm::of(const Model& model, SampleKind kind, const SampleOptions& options) {
    if (kind == SampleKind::Sound && takesStream(model)) return new StreamForm(options.preparation);
    if (kind == SampleKind::Pictures)
        return new PictureForm(options.preparation.preprocessing.value_or(Preprocessing{.scalingIsOpen = true}));
    if (kind == SampleKind::Sound) return new SoundForm(options.preparation.sound.value_or(SoundSettings()));
    if (kind == SampleKind::Arrays) return new EmptyForm;
    return new TextForm(options, kind == SampleKind::Text);
}

void SampleForm::addField(const QString& title, QWidget* field) {
    form->addRow(title, field);
    if (auto* box = qobject_cast<QComboBox*>(field))
        connect(box, &QComboBox::currentIndexChanged, this, &SampleForm::changed);
    if (auto* box = qobject_cast<QSpinBox*>(field)) connect(box, &QSpinBox::valueChanged, this, &SampleForm::changed);
    if (auto* box = qobject_cast<QCheckBox*>(field)) connect(box, &QCheckBox::toggled, this, &SampleForm::changed);
    if (auto* line = qobject_cast<QLineEdit*>(field))
        connect(line, &QLineEdit::textChanged, this, &SampleForm::changed);
}

}  // namespace ql

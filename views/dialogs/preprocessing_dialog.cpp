#include "views/dialogs/preprocessing_dialog.h"

#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <format>

#include "core/samples/picture.h"
#include "core/samples/picture_input.h"
#include "core/support/numbers.h"
#include "views/controls.h"
#include "views/wording.h"

namespace ql {
namespace {

constexpr int kPreviewSide = 300;

QComboBox* choiceOf(const QStringList& titles) {
    auto* box = new QComboBox;
    box->addItems(titles);
    return box;
}

QSpinBox* spinUpTo(int greatest, const QString& forZero = {}) {
    auto* box = new QSpinBox;
    box->setMaximum(greatest);
    box->setSpecialValueText(forZero);
    return box;
}

QString listText(const std::vector<double>& numbers) {
    QStringList parts;
    for (const double number : numbers) parts << qt(number == 1.0 / 255 ? "1/255" : std::format("{}", number));
    return parts.join(", ");
}

/// The picture as the model sees it, but in its true colours, and words on the tensor.
std::pair<QImage, QString> previewOf(const Model& model, const Preprocessing& steps, const std::string& file) {
    const PictureInput input(model, steps);
    const Tensor fitted = input.fit(concerning(file, [&] { return decodePicture(readFile(file)); })).plain();
    const Tensor values = input.normalize(fitted);
    const auto [least, greatest] = cpu::finiteRange(values);
    const Preprocessing::Channels channels = input.steps().channels;
    const Tensor bytes = inBytes(fitted);
    const QImage image(bytes.data<uchar>(), static_cast<int>(fitted.dim(1)), static_cast<int>(fitted.dim(0)),
                       sizeFrom(fitted.shape(), 1),
                       channels == Preprocessing::Channels::Grey  ? QImage::Format_Grayscale8
                       : channels == Preprocessing::Channels::Bgr ? QImage::Format_BGR888
                                                                  : QImage::Format_RGB888);
    return {image
                .scaled(kPreviewSide, kPreviewSide, Qt::KeepAspectRatio,
                        image.width() > kPreviewSide ? Qt::SmoothTransformation : Qt::FastTransformation)
                .copy(),
            qt(text(Path(file).filename().string(), "\n", ValueType::of(values.type(), values.shape()).shapeText(),
                    ", ", kChannelsNames[static_cast<size_t>(channels)], ", from ")) +
                numberText(least) + " to " + numberText(greatest)};
}

}  // namespace

PreprocessingDialog::PreprocessingDialog(ModelPtr model, std::vector<std::string> pictures, const Preprocessing& steps,
                                         QWidget* parent)
    : QDialog(parent),
      model_(std::move(model)),
      pictures_(std::move(pictures)),
      preset_(choiceOf({"0 to 1", "ImageNet", "YOLO", "−1 to 1", "0 to 255"})),
      fit_(choiceOf({"stretch", "crop the centre", "letterbox"})),
      filter_(choiceOf({"bilinear", "bicubic"})),
      channels_(choiceOf({"as the model has", "RGB", "BGR", "grey"})),
      order_(choiceOf({"as the model has", "NCHW", "NHWC"})),
      width_(spinUpTo(16384, "the model's")),
      height_(spinUpTo(16384, "the model's")),
      pad_(spinUpTo(255)),
      index_(spinUpTo(static_cast<int>(pictures_.size()))),
      cropShare_(new QLineEdit),
      scale_(new QLineEdit),
      mean_(new QLineEdit),
      deviation_(new QLineEdit),
      picture_(new QLabel),
      caption_(plainLabel({}, true)) {
    setObjectName("preprocessing");
    setWindowTitle("Preprocess Pictures");
    preset_->setObjectName("preset");
    caption_->setObjectName("caption");
    picture_->setFixedSize(kPreviewSide, kPreviewSide);
    picture_->setAlignment(Qt::AlignCenter);
    caption_->setFixedSize(kPreviewSide, 4 * fontMetrics().height());
    caption_->setAlignment(Qt::AlignTop | Qt::AlignHCenter);
    index_->setMinimum(1);
    index_->setPrefix("picture ");
    index_->setSuffix(QString(" of %1").arg(pictures_.size()));
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    accept_ = buttons->button(QDialogButtonBox::Ok);

    auto* right = new QVBoxLayout;
    for (QWidget* widget : std::array<QWidget*, 4>{picture_, caption_, index_, buttons}) right->addWidget(widget);
    auto* row = new QHBoxLayout(this);
    row->addLayout(buildForm(), 1);
    row->addSpacing(8);
    row->addLayout(right);
    fill(steps);

    connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(preset_, &QComboBox::activated, this, [this](int index) {
        Preprocessing chosen = presetNamed(kPresetNames[index]);
        std::tie(chosen.width, chosen.height) = std::pair(width_->value(), height_->value());
        fill(chosen);
    });
    for (QComboBox* box : {fit_, filter_, channels_, order_})
        connect(box, &QComboBox::currentIndexChanged, this, &PreprocessingDialog::preview);
    for (QSpinBox* box : {width_, height_, pad_, index_})
        connect(box, &QSpinBox::valueChanged, this, &PreprocessingDialog::preview);
    for (QLineEdit* field : {cropShare_, scale_, mean_, deviation_})
        connect(field, &QLineEdit::textChanged, this, &PreprocessingDialog::preview);
    preview();
}

QFormLayout* PreprocessingDialog::buildForm() {
    auto* form = new QFormLayout;
    for (const auto& [title, widget] : {std::pair<const char*, QWidget*>("&Preset", preset_),
                                        {"&Width", width_},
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
        form->addRow(title, widget);
    QLabel* formula = plainLabel("input = (byte × scale − mean) / std");
    formula->setForegroundRole(QPalette::PlaceholderText);
    form->addRow(formula);
    preset_->setPlaceholderText("your own");
    return form;
}

void PreprocessingDialog::fill(const Preprocessing& steps) {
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
        field->setText(listText(numbers));
}

Preprocessing PreprocessingDialog::steps() const {
    return {width_->value(),
            height_->value(),
            static_cast<Preprocessing::Fit>(fit_->currentIndex()),
            parseNumber(cropShare_->text().trimmed().toStdString(), "Crop keeps"),
            pad_->value(),
            static_cast<Preprocessing::Filter>(filter_->currentIndex()),
            static_cast<Preprocessing::Channels>(channels_->currentIndex()),
            static_cast<Preprocessing::Order>(order_->currentIndex()),
            parseNumber(scale_->text().trimmed().toStdString(), "Scale"),
            parseNumbers(mean_->text().toStdString(), "Mean"),
            parseNumbers(deviation_->text().toStdString(), "Std")};
}

void PreprocessingDialog::preview() {
    const auto present = [this](const QImage& image, const QString& words) {
        picture_->setPixmap(QPixmap::fromImage(image));
        caption_->setText(words);
        accept_->setEnabled(!image.isNull());
    };
    cropShare_->setEnabled(fit_->currentIndex() == static_cast<int>(Preprocessing::Fit::Crop));
    pad_->setEnabled(fit_->currentIndex() == static_cast<int>(Preprocessing::Fit::Letterbox));
    try {
        const Preprocessing chosen = steps();
        Preprocessing unsized = chosen;
        unsized.width = unsized.height = 0;
        const auto preset = std::ranges::find(kPresetNames, unsized, presetNamed);
        preset_->setCurrentIndex(preset != kPresetNames.end() ? static_cast<int>(preset - kPresetNames.begin()) : -1);
        background_.start(
            [present, chosen, model = model_, file = pictures_[index_->value() - 1]]() -> Background::Delivery {
                return [present, made = previewOf(*model, chosen, file)] { present(made.first, made.second); };
            },
            [present](const std::string& message) { present({}, qt(message)); });
    } catch (const Error& error) {
        background_.drop();
        present({}, qt(error.what()));
    }
}

}  // namespace ql

#include "views/plots/values_page.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QComboBox>
#include <QHeaderView>
#include <QLabel>
#include <QPainter>
#include <QSpinBox>
#include <QStackedWidget>
#include <QTableView>

#include "core/samples/npy.h"
#include "kernels/expression.h"
#include "kernels/movement.h"
#include "kernels/reduce.h"
#include "views/controls.h"
#include "views/picture_file.h"
#include "views/plots/heat_map.h"
#include "views/tables/table_parts.h"
#include "views/theme.h"
#include "views/wording.h"

namespace ql {

class SliceModel : public QAbstractTableModel {
public:
    using QAbstractTableModel::QAbstractTableModel;

    void setMatrix(const Tensor& matrix) {
        beginResetModel();
        matrix_ = matrix;
        endResetModel();
    }

    static std::string cellText(const Tensor& matrix, int64_t row, int64_t column) {
        const Tensor cell = gatherStrided(matrix, {}, {}, row * matrix.dim(1) + column);
        return !isFloat(cell.type())      ? formatted("{}", cell.item<int64_t>())
               : fitsFloat32(cell.type()) ? formatted("{}", cell.item<float>())
                                          : formatted("{}", cell.item<double>());
    }

    int rowCount(const QModelIndex& parent) const override { return lengthOf(0, parent); }
    int columnCount(const QModelIndex& parent) const override { return lengthOf(1, parent); }
    QVariant data(const QModelIndex& index, int role) const override {
        if (role == Qt::TextAlignmentRole) return static_cast<int>(Qt::AlignRight | Qt::AlignVCenter);
        return role == Qt::DisplayRole && index.isValid() ? qt(cellText(matrix_, index.row(), index.column()))
                                                          : QVariant();
    }
    QVariant headerData(int section, Qt::Orientation /*orientation*/, int role) const override {
        return role == Qt::DisplayRole ? section : QVariant();
    }

private:
    int lengthOf(int64_t axis, const QModelIndex& parent) const {
        constexpr int64_t kLongest = 1 << 20;  // Qt's headers hold something for each
        return parent.isValid() || !matrix_.valid() ? 0 : static_cast<int>(std::min(matrix_.dim(axis), kLongest));
    }

    Tensor matrix_;
};

namespace {

QString whyNone(const TensorValues& read, bool isThere) {
    if (isThere) return "It has no elements.";
    if (!read.problem.empty()) return qt(read.problem);
    return read.values.valid() ? "There is no error to show: nothing is quantized, or this is a weight, or the recipe "
                                 "folds this tensor away."
                               : "Reading…";
}

}  // namespace

ValuesPage::ValuesPage()
    : scale_(new QComboBox),
      feed_(new QSpinBox),
      slice_(new QSpinBox),
      asTable_(new QCheckBox("Table")),
      onPicture_(new QCheckBox("Picture")),
      sample_(elidingLabel()),
      hint_(hintLabel()),
      map_(new HeatMap),
      table_(new SliceModel(this)),
      pages_(new QStackedWidget) {
    feed_->setObjectName("sample");
    feed_->setAccessibleName("Sample");
    feed_->setPrefix("sample ");
    feed_->setKeyboardTracking(false);
    sample_->setObjectName("sampleName");
    onPicture_->setObjectName("onPicture");
    onPicture_->setToolTip("Lay the map over the picture that the model got");
    onPicture_->setChecked(true);
    slice_->setSpecialValueText("all slices");
    scale_->setObjectName("scale");
    scale_->setAccessibleName("Scale");
    scale_->addItems({"values", "outliers", "error"});
    scale_->setToolTip(
        "Outliers: magnitudes on a logarithmic scale, from the median to the greatest.\nError: the same for the "
        "recipe's values minus FP32's.");
    slice_->setObjectName("slice");
    slice_->setAccessibleName("Slice");
    slice_->setPrefix("slice ");
    slice_->setToolTip(
        "Counts through all axes but the last two; for a feature map, the channel. Below 0 is the greatest magnitude "
        "of all");
    asTable_->setObjectName("asTable");
    auto* view = new QTableView;
    view->setObjectName("values");
    view->setModel(table_);
    view->setFont(smallerFont(font()));
    view->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 2);
    view->horizontalHeader()->setDefaultSectionSize(12 * fontMetrics().horizontalAdvance('0'));
    for (QWidget* page : std::array<QWidget*, 3>{hint_, map_, view}) pages_->addWidget(page);

    auto* top = new QHBoxLayout;
    top->addWidget(slice_);
    top->addStretch();
    top->addWidget(scale_);
    top->addWidget(onPicture_);
    top->addWidget(asTable_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->setSpacing(3);
    column->addLayout(controlRow({feed_, sample_}, sample_));
    column->addLayout(top);
    column->addWidget(pages_, 1);
    connect(feed_, &QSpinBox::valueChanged, this, &ValuesPage::otherValuesWanted);
    connect(scale_, &QComboBox::currentIndexChanged, this, [this, wasError = false](int index) mutable {
        map_->setScale(index == 0 ? HeatMap::Scale::Values : HeatMap::Scale::Magnitudes);
        if (std::exchange(wasError, showsError()) != showsError()) emit otherValuesWanted();
    });
    connect(onPicture_, &QCheckBox::toggled, this, &ValuesPage::showSlice);
    connect(slice_, &QSpinBox::valueChanged, this, &ValuesPage::showSlice);
    connect(asTable_, &QCheckBox::toggled, this, &ValuesPage::showSlice);
}

void ValuesPage::setFeeds(const std::vector<uint64_t>& feeds) {
    feed_->setVisible(!feeds.empty());
    if (feeds.empty() || std::exchange(feeds_, feeds) == feeds) return;
    const QSignalBlocker quiet(feed_);
    feed_->setMaximum(static_cast<int>(feeds.size()) - 1);
}

uint64_t ValuesPage::feed() const { return feeds_.empty() ? 0 : feeds_[feed_->value()]; }

void ValuesPage::chooseFeed(uint64_t feed) {
    feed_->setValue(static_cast<int>(std::ranges::find(feeds_, feed) - feeds_.begin()));
}

bool ValuesPage::showsError() const { return scale_->currentIndex() == 2; }

void ValuesPage::setValues(const QString& name, const TensorValues& read, bool isWeight, bool isChannelsFirst) {
    const Tensor& values = showsError() ? read.error : read.values;
    if (name == name_ && values.valid() && values_.valid() && values.data<std::byte>() == values_.data<std::byte>())
        return;
    const bool isPicture = !isWeight && values.rank() > 3;
    if (values.valid() && std::exchange(wasPicture_, isPicture) != isPicture && !showsError())
        scale_->setCurrentIndex(isPicture ? 0 : 1);
    name_ = name;
    values_ = values;
    slices_ = {};
    const bool hasWords = !read.samples.empty() && !read.samples[0].words.empty();
    sample_->setText(qt(hasWords ? read.samples[0].words : fileNameOf(read.sampleName)).simplified());
    sample_->setToolTip(plainTooltip(sample_->text().left(2000)));
    sample_->setVisible(!isWeight);
    const bool isMap = isPicture && isChannelsFirst && values.rank() == 4 && values.dim(2) > 1 && values.dim(3) > 1;
    pictures_ =
        isMap && !read.samples.empty() && read.samples[0].picture.valid() ? read.samples : std::vector<SampleView>();
    onPicture_->setVisible(!pictures_.empty());
    hint_->setText(whyNone(read, values.valid()));
    if (values.valid() && values.size() > 0) {
        Shape shape = values.shape();
        std::erase(shape, 1);
        while (shape.size() < 2) shape.insert(shape.begin(), 1);
        slices_ =
            values.reshaped(isWeight ? Shape{1, shape[0], sizeFrom(shape, 1)}
                                     : Shape{sizeBetween(shape, 0, shape.size() - 2), shape.end()[-2], shape.back()});
        const QSignalBlocker quiet(slice_);
        slice_->setMaximum(static_cast<int>(std::min<int64_t>(slices_.dim(0) - 1, INT32_MAX)));
        slice_->setMinimum(slices_.dim(0) > 1 ? -1 : 0);
        slice_->setSuffix(QString("/%1").arg(slice_->maximum()));
    }
    slice_->setVisible(slices_.valid() && slices_.dim(0) > 1);
    showSlice();
}

Tensor ValuesPage::slice() const {
    if (slice_->value() < 0) {
        const Tensor some =
            pictures_.empty() ? slices_ : narrow(slices_, 0, 0, values_.dim(1));  // of the first picture
        return reduce(compute(Fn::Abs, some.to(DType::Float32)), {true, false, false}, Reduction::Max)
            .reshaped({slices_.dim(1), slices_.dim(2)});
    }
    return slices_.dim(0) == 1 ? slices_.reshaped({slices_.dim(1), slices_.dim(2)})
                               : select(slices_, 0, slice_->value());
}

void ValuesPage::showSlice() {
    pages_->setCurrentIndex(!slices_.valid() ? 0 : asTable_->isChecked() ? 2 : 1);
    if (!slices_.valid()) return;
    const Tensor matrix = slice();
    const size_t row = pictures_.empty() ? 0 : std::max(slice_->value(), 0) / values_.dim(1);
    map_->setPicture(onPicture_->isChecked() && row < pictures_.size() ? pictures_[row].picture : Tensor());
    map_->setMatrix(matrix);
    table_->setMatrix(matrix);
}

FileOffer ValuesPage::offer(const QString& ending) const {
    const auto prepare = [this](const QString& path) -> std::function<std::string()> {
        require(slices_.valid(), "there are no values to save");
        if (isPicture(path))
            return
                [bytes = pictureBytes(path, {640, 710}, theme().base, [&](QPainter& painter) {
                     painter.setPen(theme().text);
                     painter.drawText(
                         QRect(8, 0, 624, 48), Qt::AlignCenter | Qt::TextWrapAnywhere,
                         name_ + QString("\n%1 rows down, %2 columns across").arg(slices_.dim(1)).arg(slices_.dim(2)) +
                             (slices_.dim(0) > 1 ? QString(", slice %1").arg(slice_->value()) : ""));
                     map_->paintInto(painter, {0, 48, 640, 662});
                 })] { return bytes; };
        if (!path.endsWith(".csv", Qt::CaseInsensitive)) return [values = values_] { return npyBytes(values); };
        return [matrix = slice()] {
            std::string lines;
            for (int64_t i = 0; i < matrix.size(); ++i)
                lines += SliceModel::cellText(matrix, 0, i) + ((i + 1) % matrix.dim(1) == 0 ? "\n" : ",");
            return lines;
        };
    };
    return {"Save Values", ending + ".npy",
            "The whole tensor (*.npy);;This slice's picture (*.png);;This slice's drawing (*.svg);;This slice's values "
            "(*.csv)",
            prepare};
}

}  // namespace ql

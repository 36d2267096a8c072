#pragma once

#include "views/panel.h"

class QCheckBox;
class QComboBox;
class QLabel;
class QSpinBox;
class QStackedWidget;

namespace ql {

class HeatMap;
class SliceModel;

/// One slice of a tensor at a time, as a heat map or as a table.
class ValuesPage : public QWidget {
    Q_OBJECT

public:
    ValuesPage();

    /// The feeds to choose from; none for a weight.
    void setFeeds(const std::vector<uint64_t>& feeds);
    uint64_t feed() const;
    /// An activation's slices are its last two axes. A weight is one slice, with a row for each index of its first
    /// axis.
    void setValues(const QString& name, const Tensor& values, bool isWeight, const QString& whyNone);
    /// The whole tensor as .npy, or the slice as PNG, SVG or CSV.
    FileOffer offer(const QString& ending) const;

signals:
    void feedChosen();

private:
    void showSlice();
    Tensor slice() const;

    QString name_;
    Tensor values_, slices_;  // the latter as [slices, rows, columns]
    std::vector<uint64_t> feeds_;
    bool wasPicture_ = true;  // a feature map, whose signs matter more than its outliers
    QComboBox *feed_, *scale_;
    QSpinBox* slice_;
    QCheckBox* asTable_;
    QLabel* hint_;
    HeatMap* map_;
    SliceModel* table_;
    QStackedWidget* pages_;
};

}  // namespace ql

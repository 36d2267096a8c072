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
    void chooseFeed(uint64_t feed);
    /// Whether the page shows the recipe's error in place of the values.
    bool showsError() const;
    /// An activation's slices are its last two axes. A weight is one slice, with a row for each index of its first
    /// axis. The slices of a feature map with its channels first can lie over the sample's picture.
    void setValues(const QString& name, const TensorValues& read, bool isWeight, bool isChannelsFirst);
    /// The whole tensor as .npy, or the slice as PNG, SVG or CSV.
    FileOffer offer(const QString& ending) const;

signals:
    /// The user has chosen another feed, or the error.
    void otherValuesWanted();

private:
    void showSlice();
    Tensor slice() const;

    QString name_;
    Tensor values_, slices_;  // the latter as [slices, rows, columns]
    std::vector<uint64_t> feeds_;
    bool wasPicture_ = true;            // a feature map, whose signs matter more than its outliers
    std::vector<SampleView> pictures_;  // of the samples that the slices are maps of; empty if they are not
    QComboBox* scale_;
    QSpinBox *feed_, *slice_;
    QCheckBox *asTable_, *onPicture_;
    QLabel *sample_, *hint_;
    HeatMap* map_;
    SliceModel* table_;
    QStackedWidget* pages_;
};

}  // namespace ql

#pragma once

#include "views/panel.h"

class QLabel;

namespace ql {

class Plot;

/// Why a layer is hard to quantize: its input's magnitudes by channel and by token, before and after smoothing.
class OutliersPage : public QWidget {
public:
    OutliersPage();

    /// The tensor that the page is about: for a layer's result, that layer's input.
    static TensorId tensorFor(const OpenModel& open, const Selection& selection);

    /// The record has channels. `values` may hold none.
    void present(const Snapshot& snapshot, const TensorRecord& record, const TensorValues& values);
    FileOffer offer() const;

private:
    Plot *byChannel_, *byToken_;
    QLabel* verdict_;
};

}  // namespace ql

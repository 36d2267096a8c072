#pragma once

#include "views/panel.h"

class QStackedWidget;
class QTabBar;

namespace ql {

class BySamplePage;
class DepthPage;
class PinsPage;

/// Many distributions at once: every tensor along the depth, one tensor by sample, and the pinned histograms.
class DistributionsPanel : public Panel {
public:
    DistributionsPanel();

    BySamplePage& bySample() const { return *bySample_; }
    /// Adds a histogram to the pinned ones, and shows them.
    void pin(const QString& title, const Statistics& statistics);
    bool isBusy() const;

private:
    enum Page : uint8_t { kDepth, kBySample, kPinned };

    void refresh(Change change) override;
    void save();

    QTabBar* tabs_;
    DepthPage* depth_;
    BySamplePage* bySample_;
    PinsPage* pins_;
    QStackedWidget* pages_;
};

}  // namespace ql

#pragma once

#include <QMenu>

#include "app/gui/document.h"

namespace ql {

/// The CPU and each GPU; or, without a GPU, what is missing.
class DeviceMenu : public QMenu {
public:
    DeviceMenu(Document& document, QWidget* parent);

private:
    void addDevice(const QString& name, const QString& title);

    Document& document_;
    bool hasLooked_ = false;
};

}  // namespace ql

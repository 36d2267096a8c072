#pragma once

#include <QMenu>

#include "app/gui/document.h"

namespace ql {

/// The CPU and each GPU; or, without a GPU, what is missing.
class DeviceMenu : public QMenu {
public:
    DeviceMenu(Document& document, QWidget* parent);

private:
    /// Loading NVIDIA's libraries is slow, so this waits until the menu is first shown.
    void findGpus(QAction* status);
    void addDevice(const QString& name, const QString& title);

    Document& document_;
    bool hasLooked_ = false;
};

}  // namespace ql

#include "app/gui/device_menu.h"
#include "core/engine/devices.h"

namespace ql {

DeviceMenu::DeviceMenu(Document& document, QWidget* parent) : QMenu("De&vice", parent), document_(document) {
    setObjectName("devices");
    addDevice("cpu", "CPU");
    QAction* status = addAction("Looking for a GPU…");
    status->setEnabled(false);
    connect(this, &QMenu::aboutToShow, this, [this, status] {
        if (!std::exchange(hasLooked_, true)) findGpus(status);
        for (QAction* action : actions()) action->setChecked(action->data() == document_.deviceName());
    });
}

void DeviceMenu::findGpus(QAction* status) {
    document_.jobs().start(Lane::Gpus, {}, [this, status](const Jobs::Context& job) {
        job.post([this, status, gpus = ql::findGpus()] {
            const std::vector<std::string>& found = gpus.descriptions;
            status->setText("No GPU: " + qt(gpus.problem).replace("&", "&&"));
            status->setVisible(found.empty());
            if (found.size() > 1) addDevice("auto", "The first GPU that passes its checks");
            for (size_t i = 0; i < found.size(); ++i)
                addDevice(QString("cuda:%1").arg(i), QString("CUDA:%1  %2").arg(i).arg(qt(found[i])));
        });
    });
}

void DeviceMenu::addDevice(const QString& name, const QString& title) {
    QAction* action = addAction(title, this, [this, name] { document_.chooseDevice(name); });
    action->setCheckable(true);
    action->setData(name);
}

}  // namespace ql

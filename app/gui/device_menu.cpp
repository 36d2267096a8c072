#include "app/gui/device_menu.h"

namespace ql {

DeviceMenu::DeviceMenu(Document& document, QWidget* parent) : QMenu("De&vice", parent), document_(document) {
    setObjectName("devices");
    addDevice("cpu", "CPU");
    QAction* status = addAction("Looking for a GPU…");
    status->setEnabled(false);
    connect(this, &QMenu::aboutToShow, this, [this] {
        if (!std::exchange(hasLooked_, true)) document_.findGpus();
        for (QAction* action : actions()) action->setChecked(action->data() == document_.deviceName());
    });
    connect(&document, &Document::gpusFound, this,
            [this, status](const QStringList& descriptions, const QString& problem) {
                status->setText("No GPU: " + QString(problem).replace("&", "&&"));
                status->setVisible(descriptions.isEmpty());
                if (descriptions.size() > 1) addDevice("auto", "The first GPU that passes its checks");
                for (int i = 0; i < descriptions.size(); ++i)
                    addDevice(QString("cuda:%1").arg(i), QString("CUDA:%1  %2").arg(i).arg(descriptions[i]));
            });
}

void DeviceMenu::addDevice(const QString& name, const QString& title) {
    QAction* action = addAction(title, this, [this, name] { document_.chooseDevice(name); });
    action->setCheckable(true);
    action->setData(name);
}

}  // namespace ql

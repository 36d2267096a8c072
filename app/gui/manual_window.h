#pragma once

#include <QDialog>

class QMenuBar;
class QTextBrowser;

namespace ql {

/// The manual, from the program's own resources, and a page of the shortcuts that the menus have.
class ManualWindow : public QDialog {
public:
    static constexpr const char* kShortcuts = "shortcuts.md";

    ManualWindow(const QMenuBar& menus, QWidget* parent);

    /// By its file's name, such as `window.md`.
    void showPage(const QString& name);

private:
    QTextBrowser* page_;
};

}  // namespace ql

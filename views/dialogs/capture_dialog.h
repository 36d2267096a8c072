#pragma once

#include <QDialog>
#include <array>

class QLineEdit;
class QRadioButton;

namespace ql {

/// Asks where a capture goes and what it keeps, with the size of each choice.
class CaptureDialog : public QDialog {
public:
    /// The run has the values of `keptFeeds` feeds.
    CaptureDialog(const QString& suggestedPath, size_t keptFeeds, QWidget* parent);

    /// Of the capture without values, and with all.
    void showSizes(uint64_t bare, uint64_t whole);
    QString path() const;
    /// The feeds whose values go in the file.
    size_t feedsToKeep() const;

private:
    void describe(const std::array<QString, 3>& sizes);

    size_t keptFeeds_;
    QLineEdit* path_;
    std::array<QRadioButton*, 3> choices_{};  // no feed's values, the first's, and all
};

}  // namespace ql

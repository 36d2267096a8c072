// Small widgets, made the same way everywhere.
#pragma once

#include <functional>

#include "views/icons.h"

class QAction;
class QBoxLayout;
class QLabel;
class QLineEdit;
class QSpinBox;
class QTabBar;
class QToolButton;

namespace ql {

QFont smallerFont(QFont font);

/// A label that never takes its text for markup.
QLabel* plainLabel(const QString& words = {}, bool wraps = false);
/// A plain label of one line, which takes whatever room is left.
QLabel* elidingLabel();
/// Fills an empty panel, to say what to do next.
QLabel* hintLabel();
/// Takes swatches.
QLabel* legendLabel();
/// One entry of a legend, as rich text.
QString swatch(const QColor& colour, const QString& mark, const QString& words);

/// From 0, for which it may show words.
QSpinBox* countBox(int64_t value, int greatest, const QString& forZero = {});
QTabBar* tabBar(const QString& name, const QStringList& titles);
QToolButton* iconButton(Icon which, const QString& name, const QString& tip, QObject* context,
                        const std::function<void()>& act);
QToolButton* textButton(const QString& words, const QString& name, QObject* context, const std::function<void()>& act);
/// A flat button for an action.
QToolButton* actionButton(QAction* action, const QString& name = {});
/// The field, and a button that fills it with what `ask` gives.
QBoxLayout* withBrowser(QLineEdit* field, const std::function<QString()>& ask);
/// With an empty menu of its own.
QToolButton* menuButton(const QString& words);

}  // namespace ql

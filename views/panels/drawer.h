#pragma once

#include <QSplitter>

class QBoxLayout;
class QStackedWidget;

namespace ql {

/// A main view, and below it a strip of buttons that each open a page. While none is open, the view has all the room.
class Drawer : public QSplitter {
public:
    explicit Drawer(QWidget* view);

    /// Starts a group of pages, under the question that they answer.
    void addQuestion(const QString& question);
    /// Returns an action that opens and closes the page. Hiding the action hides its button, and closes the page.
    QAction* add(const QString& title, QWidget* page);
    void open(const QWidget* page);
    /// Whether the page is one of its own.
    bool holds(const QWidget* page) const;

protected:
    /// The questions give way if the buttons need the room.
    void resizeEvent(QResizeEvent* event) override;

private:
    void fitQuestions();
    void showPage(int index);  // -1 for none

    QWidget* lower_;
    QBoxLayout* strip_;
    QStackedWidget* pages_;
    QList<QAction*> actions_;
    QList<QWidget*> questions_;
    int openHeight_ = 0;  // as the user last left it
};

}  // namespace ql

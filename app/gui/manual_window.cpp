#include "app/gui/manual_window.h"

#include <QBoxLayout>
#include <QDir>
#include <QListWidget>
#include <QMenuBar>
#include <QRegularExpression>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>

#include "views/theme.h"

namespace ql {
namespace {

QString rowsOf(const QMenu& menu) {
    QString rows;
    for (const QAction* action : menu.actions()) {
        if (action->menu() != nullptr) rows += rowsOf(*action->menu());
        if (!action->shortcut().isEmpty())
            rows += QString("| `%1` | %2 |\n")
                        .arg(action->shortcut().toString(QKeySequence::NativeText), action->iconText());
    }
    return rows;
}

QString shortcutsOf(const QMenuBar& menus) {
    QString page = "# Shortcuts\n\n[The graph](window.md#the-graph) also answers the mouse and the arrow keys.\n";
    for (const QAction* title : menus.actions())
        page += "\n## " + title->iconText() + "\n\n| keys | do |\n| --- | --- |\n" + rowsOf(*title->menu());
    return page;
}

class Page : public QTextBrowser {
public:
    explicit Page(QString shortcuts) : shortcuts_(std::move(shortcuts)) {}

    QVariant loadResource(int type, const QUrl& name) override {
        return name.fileName() == ManualWindow::kShortcuts ? shortcuts_ : QTextBrowser::loadResource(type, name);
    }

protected:
    /// Qt gives a Markdown heading no anchor, and a table no padding.
    void doSetSource(const QUrl& name, QTextDocument::ResourceType type) override {
        static const QRegularExpression kPunctuation(R"([^\w\- ])");
        QTextBrowser::doSetSource(name, type);
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            auto* table = qobject_cast<QTextTable*>(frame);
            if (table == nullptr) continue;
            QTextTableFormat format = table->format();
            format.setCellPadding(4);
            format.setBorderCollapse(true);
            format.setBorderBrush(theme().border);
            table->setFormat(format);
        }
        // A long page is laid out in steps, and changing a table makes Qt skip the text that it had not yet reached.
        document()->markContentsDirty(0, document()->characterCount());
        for (QTextBlock block = document()->begin(); block.isValid() && name.hasFragment(); block = block.next()) {
            if (block.blockFormat().headingLevel() == 0 ||
                block.text().toLower().remove(kPunctuation).replace(' ', '-') != name.fragment())
                continue;
            moveCursor(QTextCursor::End);  // so that the heading comes to the top
            setTextCursor(QTextCursor(block));
        }
    }

private:
    QString shortcuts_;
};

}  // namespace

ManualWindow::ManualWindow(const QMenuBar& menus, QWidget* parent)
    : QDialog(parent), page_(new Page(shortcutsOf(menus))) {
    setWindowTitle("Manual");
    page_->setObjectName("manualPage");
    page_->setOpenExternalLinks(true);
    page_->document()->setDocumentMargin(14);
    auto* contents = new QListWidget;
    contents->setAccessibleName("Contents");
    contents->setFixedWidth(230);
    contents->setWordWrap(true);
    const auto add = [&](const QString& title, const QString& name) {
        (new QListWidgetItem(title, contents))->setData(Qt::UserRole, name);
    };
    add("Shortcuts", kShortcuts);
    for (const QFileInfo& entry : QDir(":/manual").entryInfoList({"*.md"}))
        if (QFile file(entry.filePath()); file.open(QIODevice::ReadOnly))
            add(QString::fromUtf8(file.readLine()).mid(2).trimmed(), entry.fileName());
    auto* row = new QHBoxLayout(this);
    row->addWidget(contents);
    row->addWidget(page_, 1);
    resize(1040, 680);
    connect(contents, &QListWidget::currentItemChanged, this, [this](const QListWidgetItem* item) {
        const QString name = item->data(Qt::UserRole).toString();
        if (page_->source().fileName() != name) showPage(name);
    });
    connect(page_, &QTextBrowser::sourceChanged, contents, [contents](const QUrl& source) {
        const QSignalBlocker quiet(contents);
        for (int index = 0; index < contents->count(); ++index)
            if (contents->item(index)->data(Qt::UserRole) == source.fileName()) contents->setCurrentRow(index);
    });
}

void ManualWindow::showPage(const QString& name) {
    page_->setSource(QUrl("qrc:/manual/" + name));
    show();
    raise();
}

}  // namespace ql

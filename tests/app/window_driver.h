// What the tests of the real main window share: they drive it with clicks and keys.
#pragma once

#include <qwt_plot.h>
#include <qwt_text.h>

#include <qwt_scale_map.h>

#include <QAbstractButton>
#include <QAbstractItemView>
#include <QApplication>
#include <QDir>
#include <QLabel>
#include <QLineEdit>
#include <QTest>
#include <QTimer>

#include "app/gui/main_window.h"
#include "views/graph/graph_view.h"
#include "views/plots/plot.h"

namespace ql::testing {

class WindowDriver : public QObject {
protected:
    static constexpr Qt::KeyboardModifiers kCtrlShift = Qt::ControlModifier | Qt::ShiftModifier;

    WindowDriver() {
        for (const char* variable : {"XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"})
            qputenv(variable, home_.path().toLocal8Bit());
        QApplication::setOrganizationName("quantlens-test");
        QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    }

    void start() {
        window_.reset();
        window_ = std::make_unique<MainWindow>();
        window_->resize(1366, 768);
        window_->show();
        QVERIFY(QTest::qWaitForWindowExposed(window_.get()));
    }

    template <class T = QWidget>
    T* find(const char* name) const {
        return window_->findChild<T*>(name);
    }
    QString textOf(const char* name) const {
        return find<QLabel>(name)->isVisible() ? find<QLabel>(name)->text() : QString();
    }
    /// The figures behind the status bar's Details.
    QString figures() const { return find<QLabel>("figures")->text(); }
    Document& document() const { return window_->document(); }
    const Snapshot& snapshot() const { return document().snapshot(); }
    GraphView& graph() const { return *find<GraphView>("graph"); }
    void settle() { QTRY_VERIFY_WITH_TIMEOUT(!window_->isBusy(), 120000); }

    void press(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        window_->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window_.get()));
        QTest::keyClick(window_->focusWidget() != nullptr ? window_->focusWidget() : window_.get(), key, modifiers);
    }
    void push(const char* button) {
        QVERIFY2(find(button)->isVisible() && find(button)->isEnabled(), button);
        QTest::mouseClick(find(button), Qt::LeftButton);
    }

    /// Types the path into the dialog that `ask` opens.
    void answer(const std::function<void()>& ask, const QString& path) {
        QTimer typist;
        connect(&typist, &QTimer::timeout, [&] {
            QWidget* dialog = QApplication::activeModalWidget();
            if (dialog == nullptr) return;
            typist.stop();
            auto* field =
                dialog->findChild<QLineEdit*>(dialog->inherits("QFileDialog") ? "fileNameEdit" : "outputPath");
            if (auto* everything = dialog->findChild<QAbstractButton*>("keep2")) everything->click();
            field->setText(path);  // typing would open the completer, which takes the Return
            QTest::keyClick(field, Qt::Key_Return);
            if (dialog->isVisible()) dialog->close();
        });
        typist.start(10);
        ask();
        QVERIFY2(!typist.isActive(), "no dialog opened");
        settle();
    }
    void answer(Qt::Key key, Qt::KeyboardModifiers modifiers, const QString& path) {
        answer([&] { press(key, modifiers); }, path);
    }

    NodeId nodeOf(std::string_view op, int which = 0) const {
        for (const NodeId id : snapshot().model()[kMainGraph].nodes)
            if (snapshot().model()[id].op == op && which-- == 0) return id;
        return {};
    }

    void click(NodeId node, Qt::KeyboardModifiers modifiers = {}) {
        QVERIFY(graph().rect().contains(graph().rectOf(node).center()));
        QTest::mouseClick(&graph(), Qt::LeftButton, modifiers, graph().rectOf(node).center());
    }

    static void clickPoint(Plot* plot, QPointF point) {
        QTest::mouseClick(
            plot->canvas(), Qt::LeftButton, {},
            QwtScaleMap::transform(plot->canvasMap(QwtAxis::XBottom), plot->canvasMap(QwtAxis::YLeft), point)
                .toPoint());
    }
    static void clickCell(QAbstractItemView* view, int row, int column, Qt::KeyboardModifiers modifiers = {}) {
        QTest::mouseClick(view->viewport(), Qt::LeftButton, modifiers,
                          view->visualRect(view->model()->index(row, column)).center());
    }

    QString pathOf(const QString& name) const { return home_.filePath(name); }
    std::string contentOf(const char* name) const { return readFile(nativePath(pathOf(name))); }
    void put(const QString& name, const std::string& content) const {
        QVERIFY(QDir().mkpath(QFileInfo(pathOf(name)).path()));
        writeFile(nativePath(pathOf(name)), content);
    }

    /// The histograms, without the mark for zeros.
    int64_t curvesShown() const {
        const auto* plot = find<QwtPlot>("histogram");
        const auto isHistogram = [](const QwtPlotItem* item) { return item->title().text() != "zeros"; };
        return plot->isVisible() ? std::ranges::count_if(plot->itemList(QwtPlotItem::Rtti_PlotCurve), isHistogram) : 0;
    }

    // NOLINTBEGIN(readability-identifier-naming): the tests that derive from this use them as their own
    const QString sample_ = qEnvironmentVariable("QUANTLENS_SOURCE") + "/resources/sample/";
    QTemporaryDir home_;
    std::unique_ptr<MainWindow> window_;
    // NOLINTEND(readability-identifier-naming)
};

}  // namespace ql::testing

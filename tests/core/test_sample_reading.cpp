#include <QTemporaryDir>
#include <QTest>

#include "core/samples/samples.h"
#include "core/samples/table.h"
#include "tests/support/builder.h"
#include "tests/support/tensors.h"

namespace ql::testing {

class TestSampleReading : public QObject {
    Q_OBJECT

    QTemporaryDir folder_;

    std::string fileOf(const char* name, std::string_view content) const {
        std::string path = folder_.filePath(name).toStdString();
        writeFile(path, content);
        return path;
    }

    /// Of two numbers, which it takes for the scores of two classes.
    static ModelPtr classifier() {
        Builder net;
        return net.finish({net.node("Softmax", {net.input({1, 2})})});
    }

private slots:
    void aTableIsTheSameHoweverItWasSaved_data() {
        QTest::addColumn<QByteArray>("content");
        QTest::newRow("plain") << QByteArray("text,score\n\"a, b\",1.5\nc d,2\n");
        QTest::newRow("semicolons and a decimal comma") << QByteArray("text;score\r\na, b;1,5\r\nc d;2\r\n");
        QTest::newRow("tabs and a byte-order mark") << QByteArray("\xEF\xBB\xBFTEXT\tScore\na, b\t1.5\nc d\t2");
        QTest::newRow("a title and empty rows") << QByteArray("Reviews,\n,\ntext,score\n\n\"a, b\",1.5\n,\nc d,2\n");
    }

    void aTableIsTheSameHoweverItWasSaved() {
        const QFETCH(QByteArray, content);
        const Table table(fileOf("rows.csv", content.toStdString()), {}, {});
        QCOMPARE(table.size(), 2U);
        QCOMPARE(table[0][table.column("text")], "a, b");
        QCOMPARE(table.numberOf(table[0][table.column("score")]).value_or(0), 1.5);
    }

    void aRowOfAnotherWidthNamesItsLine() {
        VERIFY_ERROR(Table(fileOf("rows.csv", "text,score\na,1\nb,2,3\nc,4\n"), {}, {}), "line 3");
    }

    void columnsFeedAnInputInTheirNumbersOrder() {
        const Samples samples = openSamples(classifier(), {fileOf("rows.csv", "t0_1,label,t0_0\n2,1,1\n4,0,3\n")});
        QCOMPARE(samples.count, 2U);
        QCOMPARE(samples.read(1)[0].values<float>(), (std::vector<float>{3, 4}));
        QCOMPARE(samples.labelsAt(0).classes, std::vector<int64_t>{1});
    }

    void aCapDrawsEquallyFromEachClass() {
        const std::string file = fileOf("rows.csv", "a,b,label\n1,1,0\n2,2,0\n3,3,0\n4,4,0\n5,5,0\n6,6,1\n");
        const Samples samples = openSamples(classifier(), {.source = file, .maxSamples = 2});
        QCOMPARE(samples.count, 2U);
        QCOMPARE(samples.labelsAt(0).classes[0] + samples.labelsAt(1).classes[0], 1);
    }

    void noiseIsSeeded() {
        const Samples samples = openSamples(classifier(), {"random:2"});
        QCOMPARE(feedKey(samples.read(1)), feedKey(openSamples(classifier(), {"random:5"}).read(1)));
        QVERIFY(feedKey(samples.read(0)) != feedKey(samples.read(1)));
    }

    void aQuarterIsHeldOutOfCalibration() {
        const Samples all = openSamples(classifier(), {"random:16"});
        const Samples kept = all.withoutHoldout();
        QCOMPARE(kept.count, 12U);
        QCOMPARE(feedKey(kept.read(3)), feedKey(all.read(4)));
    }

    void classNamesTakeTheModelsNumbers() {
        const std::string file = fileOf("labels.txt", "Cat\ndog\ncat\n");
        QCOMPARE(readLabels(file, "", {}, {"dog", "cat"}, {}).classes, (std::vector<int64_t>{1, 0, 1}));
    }
};

}  // namespace ql::testing

QTEST_GUILESS_MAIN(ql::testing::TestSampleReading)
#include "test_sample_reading.moc"

#include <QTest>

#include "core/support/names.h"

namespace ql::testing {

class TestNames : public QObject {
    Q_OBJECT

private slots:
    void onlyStarsAndQuestionMarksAreWild() {
        QVERIFY(globMatches("*/Conv", "/a/.b/Conv") && globMatches("*", "") && !globMatches("?", ""));
        QVERIFY(globMatches("Net[0]/*", "Net[0]/fc") && !globMatches("Net[0]", "Net0"));
        QVERIFY(globMatches("a\\*", "a\\b") && !globMatches("a\\*", "a*"));
    }

    void aQuestionMarkIsOneCharacter() {
        QVERIFY(globMatches("a?b", "a层b") && !globMatches("a??b", "a层b"));
        QVERIFY(globMatches("*", "not \xFF UTF-8") && globMatches("not*", "not \xFF UTF-8"));
    }

    void manyStarsEndSoon() { QVERIFY(!globMatches("*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(2000, 'a'))); }
};

}  // namespace ql::testing

QTEST_MAIN(ql::testing::TestNames)
#include "test_names.moc"

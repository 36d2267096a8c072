// Drives the window, and counts the actions that a user would need.
#pragma once

#include "tests/app/window_driver.h"

namespace ql::testing {

class CountingDriver : public WindowDriver {
protected:
    void act(Qt::Key key, Qt::KeyboardModifiers modifiers = {}) {
        ++actions_;
        press(key, modifiers);
        settle();
    }
    void actWithFile(Qt::Key key, Qt::KeyboardModifiers modifiers, const QString& path) {
        ++actions_;
        answer(key, modifiers, path);
    }

    int actions_ = 0;  // a shortcut, a click, a choice from a list or a typed value; choosing a file is none
};

}  // namespace ql::testing

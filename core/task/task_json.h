// The parts of a task that are objects in a recipe's file.
#pragma once

#include "core/support/json_fields.h"
#include "core/task/task.h"

namespace ql {

Fields::Json jsonOf(const Preprocessing& steps);
Fields::Json jsonOf(const SoundSettings& sound);
Fields::Json jsonOf(const Provenance& provenance);

Preprocessing readPreprocessing(const Fields::Json& object);
SoundSettings readSoundSettings(const Fields::Json& object);
Provenance readProvenance(const Fields::Json& object);

}  // namespace ql

#pragma once

#include <span>

#include "app/commands/command.h"

namespace ql::cli {

/// The man page, in roff, from the commands' own declarations.
std::string manualOf(std::span<const std::unique_ptr<Command>> commands);

}  // namespace ql::cli

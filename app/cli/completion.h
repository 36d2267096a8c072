#pragma once

#include <span>

#include "app/commands/command.h"

namespace ql::cli {

/// A script that completes commands and options in bash, zsh or fish, from the commands' own declarations.
std::string completionOf(std::span<const std::unique_ptr<Command>> commands, std::string_view shell);

}  // namespace ql::cli

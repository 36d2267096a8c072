#include "app/cli/completion.h"

#include "core/deploy/runtime.h"
#include "core/quant/recipe/recipe_fields.h"
#include "core/support/csv.h"
#include "core/support/numbers.h"

namespace ql::cli {
namespace {

using Commands = std::span<const std::unique_ptr<Command>>;

struct Flag {
    std::string name, help;
    bool takesValue;
    std::string choices;  // with spaces between; empty for a file or any other value
};

std::string choicesOf(const std::string& flag) {
    const auto listed = [](const auto& names) { return joinText({names.begin(), names.end()}, " "); };
    if (const RecipeField* field = fieldWithOption(flag)) return std::string(trimmed(listed(field->choices)));
    static const std::map<std::string, std::string> kChoices{
        {"--allow", listed(kPrecisionNames)}, {"--preset", listed(kPresetNames)}, {"--fit", listed(kFitNames)}};
    return kChoices.contains(flag) ? kChoices.at(flag) : "";
}

std::vector<Flag> flagsOf(const Command& command) {
    std::vector<Flag> flags{{"--json", "Print one JSON document", false},
                            {"--help", "Print this command's options", false}};
    for (const Option& option : command.options)
        for (const std::string& name : splitAtCommas(option.names))
            if (name.starts_with('-'))
                flags.push_back({name, option.help, !std::holds_alternative<bool*>(option.value), choicesOf(name)});
    return flags;
}

/// The first clause, without what any of the shells would take for syntax.
std::string briefly(std::string help) {
    help.resize(std::min({help.size(), help.find(';'), help.find(" (")}));
    std::erase_if(help, [](char c) { return std::string_view("\"`$[]\\").find(c) != std::string_view::npos; });
    std::ranges::replace(help, ':', ',');
    return help;
}

std::string bashScript(Commands commands) {
    std::string names;
    std::string cases;
    for (const auto& command : commands) {
        names += command->name + " ";
        std::string flags;
        for (const Flag& flag : flagsOf(*command)) {
            flags += flag.name + " ";
            if (!flag.choices.empty())
                cases += formatted("    '{} {}') words='{}' ;;\n", command->name, flag.name, flag.choices);
        }
        cases += formatted("    '{} '*) [[ $2 == -* ]] && words='{}' ;;\n", command->name, flags);
    }
    return formatted(R"sh(_quantlens_cli() {{
    local words=
    ((COMP_CWORD == 1)) && words='{}--help --version' || case "${{COMP_WORDS[1]}} $3" in
{}    esac
    COMPREPLY=($(compgen -W "$words" -- "$2"))
}}
complete -o default -F _quantlens_cli quantlens-cli
)sh",
                     names, cases);
}

std::string zshScript(Commands commands) {
    std::string names;
    std::string cases;
    for (const auto& command : commands) {
        names += formatted("    \"{}:{}\"\n", command->name, briefly(command->help));
        cases += command->name + ") _arguments '*:file:_files'";
        for (const Flag& flag : flagsOf(*command))
            cases += formatted(" \\\n    \"*{}[{}]{}\"", flag.name, briefly(flag.help),
                               !flag.takesValue       ? ""
                               : flag.choices.empty() ? ":value:_files"
                                                      : ":value:(" + flag.choices + ")");
        cases += " ;;\n";
    }
    return formatted(R"sh(#compdef quantlens-cli
local commands_of_quantlens=(
{})
if ((CURRENT == 2)); then
    _describe command commands_of_quantlens
    return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)sh",
                     names, cases);
}

std::string fishScript(Commands commands) {
    std::string script;
    for (const auto& command : commands) {
        script += formatted("complete -c quantlens-cli -n __fish_use_subcommand -f -a {} -d \"{}\"\n", command->name,
                            briefly(command->help));
        for (const Flag& flag : flagsOf(*command))
            script += formatted("complete -c quantlens-cli -n '__fish_seen_subcommand_from {}' {} {}{} -d \"{}\"\n",
                                command->name, flag.name.starts_with("--") ? "-l" : "-s",
                                flag.name.substr(flag.name.find_first_not_of('-')),
                                !flag.takesValue       ? ""
                                : flag.choices.empty() ? " -r"
                                                       : " -x -a '" + flag.choices + "'",
                                briefly(flag.help));
    }
    return script;
}

}  // namespace

std::string completionOf(Commands commands, std::string_view shell) {
    constexpr std::array<std::string_view, 3> kShells{"bash", "zsh", "fish"};
    return std::array{bashScript, zshScript, fishScript}[parseChoice<int>(shell, kShells, "shell")](commands);
}

}  // namespace ql::cli

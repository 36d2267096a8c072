"""The completion script, as bash runs it."""

import subprocess

import pytest
from judge import CLI


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("exp", ["export", "explore"]),
        ("tune model.onnx --max-m", ["--max-mb"]),
        ("export model.onnx --max-m", []),
        ("export model.onnx --precision w", ["w8a16", "w8", "w4", "w4-sym"]),
        ("export mod", []),  # which leaves it to bash to offer files
    ],
)
def test_bash_offers_the_commands_own_options(line, offered):
    script = subprocess.check_output([CLI, "--completion", "bash"], text=True)
    words = ["quantlens-cli", *line.split()]
    ask = f"COMP_WORDS=({' '.join(words)}); COMP_CWORD={len(words) - 1}; _quantlens_cli _ {words[-1]} {words[-2]}"
    assert (
        subprocess.check_output(["bash", "-c", f"{script}\n{ask}; echo ${{COMPREPLY[*]}}"], text=True).split()
        == offered
    )


def test_another_shell_is_refused():
    done = subprocess.run([CLI, "--completion", "csh"], capture_output=True, text=True, check=False)
    assert done.returncode == 2 and "bash, zsh, fish" in done.stderr

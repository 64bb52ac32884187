import re
import shlex
import shutil
from pathlib import Path

import pytest

from kinefuse_app.cli import command

ROOT = Path(__file__).parents[1]
PAGES = [page.read_text("utf-8") for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)]


@pytest.fixture(autouse=True)
def _street(clip, _in_an_empty_folder):
    shutil.copy(clip, "street.mp4")


@pytest.mark.parametrize("code", blocks("python"), ids=range(len(blocks("python"))))
def test_python_examples_run(code):
    names = {}
    exec(code, names)
    assert names["result"].labels.any()


@pytest.mark.parametrize("line", "".join(blocks("sh")).splitlines())
def test_command_examples_run(cli, line):
    assert cli(*shlex.split(line)[1:]).status == 0
    assert len(list(Path().iterdir())) > 1


def test_every_flag_is_in_the_manual():
    flags = {flag for each in command.commands.values() for option in each.params for flag in option.opts}
    assert {flag for flag in flags if flag.startswith("-") and f"`{flag}" not in "".join(PAGES)} == set()

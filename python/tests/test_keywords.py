"""The keywords that come from the library's tables of options."""

import pickle
from pathlib import Path

import numpy as np
import pytest

import kernbind as kb
from kernbind import _options

HEAD = '''\
"""The keywords of options, for type checkers and editors.

`scripts/test-python --update-keywords` writes this file from the library's tables.
"""

# ruff: noqa: E501

from collections.abc import Mapping, Sequence
from typing import Any, Literal, TypedDict

from ._spelling import Decoder, Frames, Path, Size
'''

CLASSES = [
    ("KernelKeywords", "TypedDict", _options.KERNEL),
    ("SettingsKeywords", "TypedDict", _options.SETTINGS),
    ("JobKeywords", "SettingsKeywords", _options.JOB),
]


def typed_keywords():
    text = HEAD
    for name, base, table in CLASSES:
        text += f"\n\nclass {name}({base}, total=False):\n"
        for keyword, option in table.items():
            text += f'    {keyword}: {option.type.annotation}\n    """{option.help}"""\n'
    return text


def test_the_typed_keywords_are_those_of_the_tables(pytestconfig):
    path = Path(_options.__file__).with_name("_keywords.py")
    if pytestconfig.getoption("--update-keywords"):
        path.write_text(typed_keywords(), encoding="utf-8")
    is_fresh = path.read_text(encoding="utf-8") == typed_keywords()
    assert is_fresh, f"{path.name} is stale; run `scripts/test-python --update-keywords`"


def test_an_unknown_keyword_is_a_type_error(affine):
    for call in [
        lambda: affine.using(crf=1),
        lambda: affine.run(np.ones((2, 2)), sise=None),
        lambda: affine.run_files(sise=2),
        lambda: kb.Kernel(affine.source, size=2),
    ]:
        with pytest.raises(TypeError, match="unexpected keyword"):
            call()


def test_defaults_leave_earlier_settings_and_pickles_keep_them():
    source = "#bind point &v float\n@KERNEL { @v.set(@Time + @TimeInc + @v.getAt(@elemnum + AT)); }"
    steps = kb.Kernel(source, defines={"AT": 0}).using(time=-1.5, fps=4, size=(3,))
    steps = pickle.loads(pickle.dumps(steps.using(time=None)))
    assert steps.run(np.zeros(3, np.float32)).result.numpy().tolist() == [-1.25] * 3

    stray = kb.Kernel(source, defines={"AT": 1}).using(check=True).using(check=False)
    with pytest.raises(kb.CheckError):
        pickle.loads(pickle.dumps(stray)).run(np.zeros(3, np.float32))

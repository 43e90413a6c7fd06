"""A test that lacks a device or a tool is skipped, or fails if KERNBIND_REQUIRE names that.

The crate kernbind-testing does the same for the Rust tests, and has the list of names.
"""

import importlib
import os

import pytest


def is_required(need):
    return need in map(str.strip, os.environ.get("KERNBIND_REQUIRE", "").split(","))


def skip(need, reason):
    __tracebackhide__ = True
    if is_required(need):
        pytest.fail(f"KERNBIND_REQUIRE names `{need}`, but {reason}")
    pytest.skip(reason)


def module(name, need):
    """Imports a module that comes with `need`."""
    __tracebackhide__ = True
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        skip(need, f"{name} cannot be imported: {error}")

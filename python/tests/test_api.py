"""The public names and keywords are those in api.txt, where lines are only ever added."""

import inspect
from pathlib import Path

import kernbind as kb


def call(function):
    """A signature, with its defaults and without its types."""
    parameters = inspect.signature(function).parameters.values()
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(bare))


def surface():
    for name in kb.__all__:
        item = getattr(kb, name)
        if not inspect.isclass(item):
            yield name + call(item)
            continue
        yield f"{name}: {', '.join(base.__name__ for base in item.__bases__)}"
        if name in ("Kernel", "Pipeline", "Video"):
            yield name + call(item)
        for part in sorted({*vars(item), *inspect.get_annotations(item)}):
            if not part.startswith("_"):
                member = getattr(item, part, None)
                is_method = inspect.isfunction(member) or inspect.ismethod(member)
                yield f"{name}.{part}{call(member) if is_method else ''}"


def test_the_api_is_the_promised_one(pytestconfig):
    path = Path(__file__).with_name("api.txt")
    if pytestconfig.getoption("--update-api"):
        path.write_text("".join(f"{line}\n" for line in surface()), encoding="utf-8")
    advice = "if the API has only grown, and on purpose, run `scripts/test-python --update-api`"
    assert list(surface()) == path.read_text(encoding="utf-8").splitlines(), advice
    assert [name for name in dir(kb) if not name.startswith("_")] == sorted(kb.__all__)

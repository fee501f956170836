"""A hash of all the code that a module can run, to name what is cached from it."""

import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_IMPORT = re.compile(r"\n *(?:from ([\w.]+) )?import (\([^)]*\)|.*)")


@cache
def source_hash(module: str) -> str:
    """It covers the module and all in its package that it imports, however indirectly.

    Imports are read from the source, so a constant, a type or a macro counts as a function does.
    """
    path = Path(str(sys.modules[module].__file__))
    home = path.parents[module.count(".") + (path.stem == "__init__")]
    reached = [module]
    for name in reached:
        reached += sorted(_read(home, name)[1] - set(reached))
    digests = b"".join(_read(home, name)[0] for name in reached)
    return hashlib.sha256(digests).hexdigest()[:16]


@cache
def _read(home: Path, module: str) -> tuple[bytes, set[str]]:
    """A module's own hash, and the modules of its package that it imports."""
    path = _file(home, module) or Path(str(sys.modules[module].__file__))
    source, top = path.read_bytes(), module.partition(".")[0]
    package = ".".join(path.relative_to(home).parts[:-1])
    imported = set()
    for base, names in imports_in(source.decode()):
        imported |= _taken_from(home, resolve_name(base, package), names) if base else set(names)
    own = {name for name in imported if name.partition(".")[0] == top and _file(home, name)}
    return hashlib.sha256(source).digest(), own


def imports_in(source: str) -> Iterator[tuple[str, list[str]]]:
    """What follows `from`, if anything, and the names. Parsing took a sixth of a node's start."""
    for base, names in _IMPORT.findall("\n" + re.sub(r"#.*", "", source)):
        yield base, re.findall(r"([\w.*]+)(?: as \w+)?", names)


def _taken_from(home: Path, base: str, names: list[str]) -> set[str]:
    """Each name is a module in the package `base`, or else something that `base` defines."""
    if not _is_folder(home, base):
        return {base}
    return {f"{base}.{name}" if _file(home, f"{base}.{name}") else base for name in names}


@cache
def _is_folder(home: Path, module: str) -> bool:
    return home.joinpath(*module.split(".")).is_dir()


@cache
def _file(home: Path, module: str) -> Path | None:
    stem = home.joinpath(*module.split("."))
    return next(filter(Path.is_file, (stem / "__init__.py", stem.with_suffix(".py"))), None)

"""A hash of all the code that a module can run, to name what is cached from it."""

import ast
import hashlib
import sys
import threading
from collections.abc import Iterator
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

_PARSING = threading.Lock()  # Python 3.11's `ast.parse` fails in two threads at once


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
    with _PARSING:
        tree = ast.parse(source)
    for statement in _statements(tree):
        if isinstance(statement, ast.Import):
            imported |= {alias.name for alias in statement.names}
        elif isinstance(statement, ast.ImportFrom):
            base = resolve_name("." * statement.level + (statement.module or ""), package)
            imported |= _taken_from(home, base, [alias.name for alias in statement.names])
    own = {name for name in imported if name.partition(".")[0] == top and _file(home, name)}
    return hashlib.sha256(source).digest(), own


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


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    """At any depth. Expressions, which are most of a tree, hold no import."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield child
            yield from _statements(child)

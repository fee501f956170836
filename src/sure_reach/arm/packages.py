"""Finding the packages and meshes that a description names, with or without ROS."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from sure_reach.errors import SureReachError

_SEARCH_DEPTH = 4  # enough for workspace/install/package/share/package


class Packages:
    """Looks in the user's package paths, the ament index and around the file, in that order."""

    def __init__(self, description: Path, package_paths: Sequence[str | Path] = ()) -> None:
        self._folder = description.absolute().parent
        self._paths = [Path(path).expanduser().absolute() for path in package_paths]
        for path in self._paths:
            if not path.is_dir():
                raise SureReachError(f"The package path {path} is not a folder.")

    def find(self, package: str) -> str:
        """What xacro's `$(find package)` stands for.

        An unknown package stays a `package://` name, and is an error only if a file is needed
        from it: descriptions also name their controllers' and simulators' packages.
        """
        return str(next(self._folders(package), f"package://{package}"))

    def mesh_file(self, reference: str) -> Path | None:
        """The file behind a `package://`, `file://` or plain reference, if there is one."""
        return next((path for path in self._mesh_places(reference) if os.path.isfile(path)), None)  # noqa: PTH113 (Path.is_file raises for a folder that is not ours to read)

    def _mesh_places(self, reference: str) -> Iterator[Path]:
        scheme, _, rest = reference.strip().replace("\\", "/").rpartition("://")
        path = Path(unquote(rest) if scheme else rest)
        if scheme.endswith(("package", "model")) and path.parts:
            package, *inside = path.parts
            # A package that was copied or renamed still has its meshes in the same place.
            for folder in [
                *self._folders(package),
                *self._paths,
                self._folder,
                self._folder.parent,
            ]:
                yield folder.joinpath(*inside)
            yield self._folder / path
        elif scheme in ("", "file"):
            for folder in [self._folder, *self._paths]:
                yield folder / path
            # An absolute path from another computer may still pass through a package known here.
            for index, part in enumerate(path.parts[1:-1] if path.is_absolute() else (), 1):
                for folder in self._given.get(part, []):
                    yield folder.joinpath(*path.parts[index + 1 :])

    def _folders(self, package: str) -> Iterator[Path]:
        yield from self._given.get(package, [])
        for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
            if Path(prefix, "share/ament_index/resource_index/packages", package).is_file():
                yield Path(prefix, "share", package)
        for above in [self._folder, *self._folder.parents][: _SEARCH_DEPTH + 1]:
            if _package_name(above) == package:
                yield above
            elif (above / package).is_dir():
                yield above / package

    @cached_property
    def _given(self) -> dict[str, list[Path]]:
        """The folders in and below the package paths by name, those with a manifest first."""
        named: dict[str, list[Path]] = {}
        for path in self._paths:
            for above, below, _ in os.walk(path, followlinks=True):
                folder = Path(above)
                deep = len(folder.parts) - len(path.parts) >= _SEARCH_DEPTH
                below[:] = [] if deep else sorted(name for name in below if name[0] != ".")
                named.setdefault(_package_name(folder), []).append(folder)
        for folders in named.values():
            folders.sort(key=lambda folder: not (folder / "package.xml").is_file())
        return named


def _package_name(folder: Path) -> str:
    try:
        return ElementTree.parse(folder / "package.xml").findtext("name", folder.name).strip()
    except (OSError, ElementTree.ParseError):
        return folder.name

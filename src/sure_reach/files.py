"""Where the cache lives, and how files are replaced."""

import os
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from sure_reach.errors import SureReachError


def cache_folder() -> Path:
    """The folder for compiled kernels, arms' shapes and the bundled model. It is safe to delete."""
    return Path(os.environ.get("SURE_REACH_CACHE") or user_cache_path("sure_reach"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` only if the block succeeds.

    A symbolic link stays, and the file that it names is replaced. That keeps its permissions.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        permissions, target = _permissions(path), path.resolve()
        draft = target.with_name(f".{uuid.uuid4().hex}{path.suffix}")
        try:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            if permissions is not None and permissions != _permissions(draft):
                draft.chmod(permissions)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SureReachError(f"Cannot write {path}: {error.strerror or error}.") from error


def _permissions(path: Path) -> int | None:
    try:
        mode = path.stat().st_mode
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(mode):  # a device or a pipe must not become a file
        raise OSError("it is a folder" if stat.S_ISDIR(mode) else "it is not a regular file")
    return stat.S_IMODE(mode)

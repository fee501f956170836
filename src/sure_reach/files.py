"""Where the cache lives, and how files are replaced."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from platformdirs import user_cache_path

from sure_reach.errors import SureReachError


def cache_folder() -> Path:
    """The folder for compiled kernels and the bundled arm's model. It is safe to delete."""
    return Path(os.environ.get("SURE_REACH_CACHE") or user_cache_path("sure_reach"))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft path with the same suffix, which replaces `path` only if the block succeeds."""
    draft = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("rb") as written:
                os.fsync(written.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise SureReachError(f"Cannot write {path}: {error.strerror or error}.") from error

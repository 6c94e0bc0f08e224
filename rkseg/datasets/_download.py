"""Find a data set's folder: in RKSEG_DATA, then in the user's cache, then by download."""

import hashlib
import os
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pooch
from tqdm.auto import tqdm

_TIMEOUT = 10  # seconds of silence
_PICTURES = (".bmp", ".jpg", ".png")
Files = Sequence[tuple[Path, ...]]


class DownloadError(OSError):
    """A data set is not on this computer, and could not be downloaded whole."""


@dataclass(frozen=True)
class Archive:
    """One download, whose pictures become the folder named by its stem. HDF5 is kept as it is."""

    url: str
    sha256: str | None = None  # of the archive
    contents_sha256: str | None = None  # of its pictures, by `contents_digest`
    build: Callable[[Path, Path], None] | None = None  # From the file, the set's whole folder


def cache_folder() -> Path:
    return Path(os.environ.get("RKSEG_CACHE") or pooch.os_cache("rkseg")).expanduser()


def locate(name: str, archives: tuple[Archive, ...]) -> Path:
    if setting := os.environ.get("RKSEG_DATA"):
        root = Path(setting).expanduser()
        if not root.is_dir():
            raise ValueError(
                f"RKSEG_DATA is {setting!r}, but {root.absolute()} is not a folder; point it at "
                f"the folder that holds {name}/, or unset it"
            )
        if (root / name).is_dir():
            return root / name
    cache = cache_folder()
    if not (cache / name).is_dir():
        if os.environ.get("RKSEG_OFFLINE", "0") not in ("", "0"):
            raise DownloadError(
                f"{name} is neither in RKSEG_DATA nor in the cache, and RKSEG_OFFLINE is set"
            )
        _download(archives, cache / name)
    return cache / name


def complete(root: Path, files: Files) -> Files:
    if missing := [path for group in files for path in group if not path.is_file()]:
        raise ValueError(
            f"{root} lacks {len(missing)} files, the first being {missing[0].relative_to(root)}; "
            f"unpack the archives again, or remove the folder to have it downloaded"
        )
    return files


def exactly(count: int, folder: Path) -> list[Path]:
    """The pictures of a set that is split by position, so that none may be missing."""
    if len(found := pictures_in(folder)) != count:
        raise ValueError(
            f"{folder} holds {len(found)} pictures, and the split needs exactly {count}; unpack "
            f"the archives again, or remove {folder.parent} to have it downloaded"
        )
    return found


def pictures_in(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*") if _is_picture(p.name)), key=lambda p: p.name)


def contents_digest(folder: Path) -> str:
    """One hash of the names and bytes of a folder's pictures."""
    digest = hashlib.sha256()
    for path in pictures_in(folder):
        digest.update(path.name.encode() + hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def _is_picture(name: str) -> bool:
    return name.lower().endswith(_PICTURES) and not name.startswith(".")


def _download(archives: tuple[Archive, ...], target: Path) -> None:
    """Build the folder beside `target`, which appears only once every check has passed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".partial-") as scratch:
        staged = Path(scratch, target.name)
        staged.mkdir()
        for archive in archives:
            file = Path(scratch, PurePosixPath(archive.url).name)
            try:
                _fetch(archive, file)
                if archive.build:
                    archive.build(file, staged)
                elif file.suffix == ".h5":
                    file.rename(staged / file.name)
                else:
                    _unpack(archive, file, staged / file.stem)
            except OSError as error:
                raise DownloadError(
                    f"could not get {archive.url}: {error}. Nothing was kept; try again, or "
                    f"download it by hand as the book's data page describes"
                ) from error
        try:
            staged.rename(target)
        except OSError:
            if not target.is_dir():  # Otherwise another process finished first.
                raise


def _fetch(archive: Archive, file: Path) -> None:
    with tqdm(desc=file.name, total=1, unit="B", unit_scale=True, leave=False) as bar:
        pooch.HTTPDownloader(progressbar=bar, timeout=_TIMEOUT)(archive.url, str(file), None)
    if archive.sha256 and pooch.file_hash(str(file)) != archive.sha256:
        raise OSError("its checksum is wrong, so it is corrupt or incomplete")


def _unpack(archive: Archive, file: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    for member, content in _members(file):
        # Only the last part of a name is used, so no archive can write outside the folder.
        name = Path(member).name
        if _is_picture(name):
            (folder / name).write_bytes(content)
    if archive.contents_sha256 and contents_digest(folder) != archive.contents_sha256:
        raise OSError("the checksum of its files is wrong, so it is corrupt or has changed")


def _members(file: Path) -> Iterator[tuple[str, bytes]]:
    try:
        if file.suffix == ".zip":
            with zipfile.ZipFile(file) as zipped:
                yield from ((name, zipped.read(name)) for name in zipped.namelist())
        else:
            with tarfile.open(file) as tar:
                for member in tar:
                    if member.isfile() and (stream := tar.extractfile(member)):
                        yield member.name, stream.read()
    except (EOFError, tarfile.TarError, zipfile.BadZipFile, zlib.error) as error:
        raise OSError("it cannot be unpacked, so it is corrupt or incomplete") from error

"""A project's copy of the pipeline: written when it starts, and brought up to date in place.

The manifest lists each file as it was shipped. A file that differs from it has been edited.
"""

import itertools
import json
import shutil
from pathlib import Path
from typing import TypedDict

from packaging.version import Version

from earmark.core.storage import LIBRARY, atomic, write_bytes, write_text
from earmark.errors import EarmarkError, tell
from earmark.project.history import blob_id, merge
from earmark.project.version import VERSION

# A wheel carries the pipeline inside the package. In a checkout it lies around it.
PIPELINE = LIBRARY / "pipeline" if (LIBRARY / "pipeline").is_dir() else LIBRARY.parent.parent
MANIFEST = Path("stages/shipped.json")
EDITS = Path("edits")
_IGNORE_FILES = (".gitignore", ".dvcignore", ".dvc/.gitignore")
PIPELINE_PATHS = ("stages", "dvc.yaml", "requirements.txt", "run", ".dvc/config", *_IGNORE_FILES)
# The manifests of the releases that wrote none.
_RELEASED = Path(__file__).with_name("released")


class Manifest(TypedDict):
    release: str
    files: dict[str, str]  # Each path's git blob id.


def check_release(project: Path) -> None:
    """Refuse to put this library into a project where it would be a step back."""
    if (PIPELINE / MANIFEST).exists() and project != PIPELINE.resolve():
        raise EarmarkError(
            f"this is the copy of Earmark in {PIPELINE}, which trains that project alone. "
            "Install Earmark to train others."
        )
    if (project / MANIFEST).exists():
        release = _read_manifest(project / MANIFEST)["release"]
        if Version(release) > Version(VERSION):
            raise EarmarkError(
                f"{project}: is a project of Earmark {release}, and this is {VERSION}. "
                "Upgrade Earmark, or rebuild the project with its own `./run`."
            )


def update_pipeline(project: Path) -> bool:
    """Give the project this release's pipeline, and return whether it had another.

    Each step can be repeated and the manifest changes last, so an update cut short is finished.
    """
    if project == PIPELINE.resolve():
        return False
    files = _shipped_files()
    new = Manifest(release=VERSION, files={name: blob_id(files[name]) for name in sorted(files)})
    if not (project / MANIFEST).exists():
        _write_manifest(project, _identify(project) if (project / "stages").exists() else new)
    old = _read_manifest(project / MANIFEST)
    if old != new:
        origin = f"Earmark {old['release']}" if old["release"] != VERSION else "another build"
        tell(f"bringing the project up to date, from {origin} to {VERSION}")
    for name in sorted(old["files"].keys() - files.keys()):
        _remove(project, name, old)
    for name, content in files.items():
        _replace(project, name, content, old)
    _update_settings(project, again=old != new)
    if old != new:
        _remove_empty_folders(project / "stages/earmark")
        _write_manifest(project, new)
    return old != new


def _shipped_files() -> dict[str, bytes]:
    """By their paths in a project. `dvc.yaml` comes last, so DVC never meets half a pipeline."""
    sources = {
        f"stages/earmark/{path.relative_to(LIBRARY).as_posix()}": path
        for path in sorted(LIBRARY.rglob("[!.]*"))
        if path.is_file() and not {"pipeline", "__pycache__"} & set(path.relative_to(LIBRARY).parts)
    }
    sources |= {f"stages/{path.name}": path for path in PIPELINE.glob("stages/[!.]*.*")}
    sources |= {name: PIPELINE / name for name in ("requirements.txt", "run", "dvc.yaml")}
    files = {name: path.read_bytes() for name, path in sources.items()}
    # Through `run`, the stages find their packages whichever `dvc` is called.
    files["dvc.yaml"] = files["dvc.yaml"].replace(b"cmd: python ", b"cmd: ./run python ")
    return files


def _identify(project: Path) -> Manifest:
    """The release that the most files match, whatever the project's history holds or lacks."""

    def matches(manifest: Manifest) -> int:
        return sum(_stored_id(project / name) == known for name, known in manifest["files"].items())

    return max(map(_read_manifest, sorted(_RELEASED.glob("*.json"))), key=matches)


def _remove(project: Path, name: str, old: Manifest) -> None:
    if _stored_id(project / name) not in (None, old["files"][name]):
        kept = _keep(project, name, old)
        tell(f"  {name}: is gone, so your edit of it is NOT in use. Your file is kept as {kept}")
    (project / name).unlink(missing_ok=True)


def _replace(project: Path, name: str, content: bytes, old: Manifest) -> None:
    stored, base, new = _stored_id(project / name), old["files"].get(name), blob_id(content)
    if stored == new or (stored and base == new):
        return
    if stored not in (None, base):
        kept = _keep(project, name, old)
        merged = merge(project, project / name, base, content) if base else None
        fate = "has been merged in" if merged else "could not be merged, and is NOT in use"
        tell(f"  {name}: your edit {fate}. Your file is kept as {kept}")
        if merged:  # The next update needs the shipped file in git's history, to merge from.
            write_bytes(project / EDITS / "shipped" / name, content)
            content = merged
    with atomic(project / name) as draft:
        draft.write_bytes(content)
        if name == "run":
            draft.chmod(0o755)


def _keep(project: Path, name: str, old: Manifest) -> Path:
    """Copy an edited file aside, and never over another that was kept before."""
    suffixes = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
    places = (EDITS / f"{old['release']}{suffix}" / name for suffix in suffixes)
    same = (None, _stored_id(project / name))
    kept = next(place for place in places if _stored_id(project / place) in same)
    write_bytes(project / kept, (project / name).read_bytes())
    return kept


def _update_settings(project: Path, *, again: bool) -> None:
    """These files hold the user's remotes and patterns, so they are amended and never replaced."""
    for name in _IGNORE_FILES:
        exists = (project / name).exists()
        lines = (project / name).read_bytes().splitlines() if exists else []
        missing = [
            line for line in (PIPELINE / name).read_bytes().splitlines() if line not in lines
        ]
        if missing and (again or not exists):
            write_bytes(project / name, b"\n".join([*lines, *missing, b""]))
    config = project / ".dvc/config"
    if not config.exists():
        write_bytes(config, (PIPELINE / ".dvc/config").read_bytes())
    elif again:  # With `reflink` first, DVC takes a plain copy for one, and stores outputs twice.
        write_bytes(config, config.read_bytes().replace(b"reflink,hardlink", b"hardlink,reflink"))


def _remove_empty_folders(library: Path) -> None:
    """An empty folder would still be imported, as a namespace package."""
    for folder in sorted(filter(Path.is_dir, library.rglob("*")), reverse=True):
        if folder.name == "__pycache__" or not any(folder.iterdir()):
            shutil.rmtree(folder)


def _stored_id(path: Path) -> str | None:
    return blob_id(path.read_bytes()) if path.is_file() else None


def _read_manifest(path: Path) -> Manifest:
    try:
        values = json.loads(path.read_bytes())
        manifest = Manifest(release=str(Version(values["release"])), files=dict(values["files"]))
        if not any(Path(name).is_absolute() or ".." in name for name in manifest["files"]):
            return manifest
    except (ValueError, KeyError, TypeError):
        pass
    raise EarmarkError(f"{path}: is damaged. Restore it with `git checkout HEAD -- {MANIFEST}`")


def _write_manifest(project: Path, manifest: Manifest) -> None:
    write_text(project / MANIFEST, json.dumps(manifest, indent=2) + "\n")

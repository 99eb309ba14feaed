import pytest

from earmark.annotations import scan as scanning
from earmark.core.folder import Folder


@pytest.fixture
def scan(tmp_path):
    """Write files and scan them, for some columns of the listing. The audio may be empty."""

    def run(files, columns=("name", "label"), root=tmp_path, **options):
        files = files if isinstance(files, dict) else dict.fromkeys(files, "")
        for name, content in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        listing, notes = scanning.scan(Folder(path=root, **options))
        run.notes = "\n".join(notes)
        chosen = listing[list(columns)].astype(object)
        return chosen.where(chosen.notna(), None).to_numpy().tolist()

    return run

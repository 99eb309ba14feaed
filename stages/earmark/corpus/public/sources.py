"""Where each public dataset comes from, how to check it, and whom to credit."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    url: str
    archive: str  # Its file name in the cache or a mirror.
    checksum: str | None
    root: str  # The folder inside the archive.
    licence: str
    citation: str
    # For an archive whose own hash is not stable: files' md5s, and how many clips it holds.
    contents: tuple[tuple[str, str], ...] = ()
    clips: int | None = None


_ESC50_COMMIT = "33c8ce9eb2cf0b1c2f8bcf322eb349b6be34dbb6"

SOURCES = {
    "esc50": Source(
        url=f"https://github.com/karolpiczak/ESC-50/archive/{_ESC50_COMMIT}.zip",
        archive=f"ESC-50-{_ESC50_COMMIT}.zip",
        checksum=None,
        root=f"ESC-50-{_ESC50_COMMIT}",
        licence="CC BY-NC 3.0",
        citation="ESC-50, by K. J. Piczak",
        contents=(("meta/esc50.csv", "54a0d0055a10bb7df84ad340a148722e"),),
        clips=2000,
    ),
    "urbansound8k": Source(
        url="https://zenodo.org/record/1203745/files/UrbanSound8K.tar.gz?download=1",
        archive="UrbanSound8K.tar.gz",
        checksum="md5:9aa69802bbf37fb986f71ec1483a196e",
        root="UrbanSound8K",
        licence="CC BY-NC",
        citation="UrbanSound8K, by J. Salamon, C. Jacoby and J. P. Bello",
    ),
    "speech_commands": Source(
        url="https://storage.googleapis.com/download.tensorflow.org/data/mini_speech_commands.zip",
        archive="mini_speech_commands.zip",
        checksum="sha256:49650f2341b26d886b46b3f4fb8fed59e30300b17550f1ee4a768b3106cf93a0",
        root="mini_speech_commands",
        licence="CC BY 4.0",
        citation="Speech Commands, by P. Warden",
    ),
}

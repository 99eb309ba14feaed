"""List a user's own folder of audio, with its labels and content hashes.

Usage: python stages/scan.py FOLDER
"""

from earmark.annotations.listing import LISTING_FILE
from earmark.annotations.scan import scan
from earmark.core.params import load_params
from earmark.core.tables import write_table
from workspace import PARAMS, RAW, start


def main(folder: str) -> None:
    write_table(RAW / folder / LISTING_FILE, scan(load_params(PARAMS).folder(folder)))


if __name__ == "__main__":
    start(main, __doc__)

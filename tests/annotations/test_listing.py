from pathlib import Path

import pandas as pd

from earmark.annotations.listing import Entry, as_table, read_listing
from earmark.core.tables import write_table


def test_a_listing_reads_back_as_it_was(tmp_path):
    listing = as_table(
        [
            Entry("b.wav", Path("b.wav"), "", fold="001"),
            Entry("a.wav", Path("a.wav"), "NA", start_s=1.5, end_s=2, low_hz=100, high_hz=900),
            Entry("a.wav", Path("a.wav"), "=1+1", start_s=0, end_s=3, present=False, partial=True),
        ]
    )
    write_table(tmp_path / "files.csv", listing)
    pd.testing.assert_frame_equal(read_listing(tmp_path / "files.csv"), listing)
    assert listing["label"].tolist() == ["=1+1", "NA", ""]

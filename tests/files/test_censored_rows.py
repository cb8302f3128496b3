import numpy as np

from streamcredal.files.chunks import joined, shuffled
from streamcredal.files.tables import FileOptions, open_table
from streamcredal.schema.rules import ReadingRules


def test_censored_rows_follow_their_records(tmp_path):
    chunks = []
    for cells in (["1.5", "2.5", "NA"], ["<5", "7.5", ">9", "<1"]):
        path = tmp_path / "t.csv"
        path.write_text("x,dx\n" + "".join(f"{x},{'AB'[i % 2]}\n" for i, x in enumerate(cells)))
        with open_table(str(path), FileOptions(ReadingRules("dx", missing=["<1"]))) as table:
            chunks += table.chunks()
    assert chunks[0].censored == {}
    whole = joined(chunks)
    assert np.flatnonzero(whole.censored["x"]).tolist() == [3, 5]
    (mixed,) = shuffled(whole, 1)
    assert sorted(mixed.rows[mixed.censored["x"]]) == [3, 5]
    assert sorted(mixed.features.columns["x"][mixed.censored["x"]].round()) == [5, 9]

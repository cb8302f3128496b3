import json
from types import SimpleNamespace

import pytest

from streamcredal.files.chunks import joined
from streamcredal.files.tables import Expected, FileOptions, open_table
from streamcredal.schema.columns import cells_of
from streamcredal.schema.rules import ReadingRules


@pytest.fixture
def written(tmp_path):
    def write(name, content):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def answers(cli, tmp_path, written):
    def run(name, content, *flags, fails=False):
        path, out = written(name, content), tmp_path / "out.jsonl"
        message = cli(
            "run", path, "--target", "diagnosis", "--predictions", out, *flags, fails=fails
        )
        if fails:
            assert not out.exists()
            return message
        replies = map(json.loads, out.read_text().splitlines())
        return [(reply["id"], reply["set"], reply["label"], reply["missing"]) for reply in replies]

    return run


@pytest.fixture
def read(written):
    """Read a whole table, whose target is dx unless another is named."""

    def read(name, content, expected=None, nominal=(), features=(), target="dx", **rules):
        notices = []
        options = FileOptions(
            ReadingRules(target, **rules),
            nominal,
            expected=expected or Expected(),
            notify=notices.append,
            features=features,
        )
        with open_table(str(written(name, content)), options) as table:
            whole = joined(list(table.chunks()))
        return SimpleNamespace(
            table=table,
            columns={name: cells_of(cells) for name, cells in whole.features.columns.items()},
            labels=cells_of(whole.labels),
            ids=whole.ids,
            notices="\n".join(notices),
        )

    return read

"""Opening an output file with the writer that its suffix names."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from streamcredal.atomic import replacing
from streamcredal.files.workbook_writer import WorkbookWriter
from streamcredal.files.writers import CsvWriter, JsonLinesWriter, ParquetWriter, TableWriter

WRITERS: dict[str, type[TableWriter]] = {
    ".csv": CsvWriter,
    ".xlsx": WorkbookWriter,
    ".parquet": ParquetWriter,
    ".jsonl": JsonLinesWriter,
}


@contextmanager
def open_output(path: str) -> Iterator[TableWriter]:
    """Give a writer whose file appears, whole and private, only if the block succeeds."""
    with replacing(path) as file, ExitStack() as cleanup:
        yield WRITERS[Path(path).suffix.lower()](file, cleanup)

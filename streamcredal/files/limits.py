"""The sizes past which a file is refused, so that a small or broken one cannot fill the memory."""

from streamcredal.errors import LimitError

MIB = 2**20
MAX_RECORD_BYTES = 4 * MIB
MAX_EXPANSION = 200  # of a compressed file, once it is past `FREE_EXPANSION_BYTES`
FREE_EXPANSION_BYTES = 128 * MIB
MAX_WORKBOOK_BYTES = 512 * MIB  # unpacked
MAX_WORKBOOK_MEMORY = 2048 * MIB
MAX_SHEET_CELLS = 20_000_000

_CHUNK_CELLS = 2**19


def chunk_rows(columns: int) -> int:
    return max(_CHUNK_CELLS // max(columns, 1), 1000)


def too_long(what: str, advice: str = "") -> LimitError:
    return LimitError(f"{what} is longer than {MAX_RECORD_BYTES // MIB} MiB, the limit{advice}")


def check_expansion(stored: int, unpacked: int, remedy: str) -> None:
    if unpacked > max(FREE_EXPANSION_BYTES, MAX_EXPANSION * stored):
        raise LimitError(
            f"the file expands past {FREE_EXPANSION_BYTES // MIB} MiB and to more than "
            f"{MAX_EXPANSION} times its size, the limit; {remedy}"
        )

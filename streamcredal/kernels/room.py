"""Moving a feature whose cells are full to rows that no feature has, where a table keeps any."""

from streamcredal.kernels.jit import slow_step, step
from streamcredal.kernels.table import CountTable, Structs

FIRST_ROOM = 4


@slow_step
def _move(table: CountTable, feature: Structs) -> bool:
    progress, room = table.progress[0], max(2 * feature.room, FIRST_ROOM)
    old, new = feature.first, progress.cells_allotted
    if new + room > len(table.cell_keys):
        return False
    for row in range(feature.room):
        table.cell_keys[new + row] = table.cell_keys[old + row]
        table.cell_places[new + row] = table.cell_places[old + row]
        table.cell_members[new + row] = table.cell_members[old + row]
        for c in range(len(table.class_counts)):
            table.cell_counts[new + row, c] = table.cell_counts[old + row, c]
    for row in range(feature.room, room):
        table.cell_places[new + row] = row
    feature.first, feature.room, progress.cells_allotted = new, room, new + room
    return True


@step
def has_room(table: CountTable, feature: Structs, more: int) -> bool:
    """Say whether a feature can take more cells, having doubled its room as often as need be."""
    while feature.cells + more > feature.room:
        if not _move(table, feature):
            return False
    return True

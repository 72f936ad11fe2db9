"""What an export says, whatever ids its rows happen to have."""

import json
from collections import Counter, defaultdict

from memory.transfer.exporting import export
from memory.transfer.lines import read_lines
from memory.transfer.tables import carried_tables, columns, label

# An import gives these new values.
RENEWED = {
    "memory.space": ["epoch"],
    "memory.job": ["input"],
    "evidence.queuedcall": ["caller"],
    "workspace.source": ["file"],
    "dynamics.gist": ["digest"],
    "dynamics.graphprogress": ["last_id"],
    "file": ["name"],
}


def exported(path, *scope):
    with path.open("wb") as file:
        export(file.write, *scope)
    return path


def tables_of(path):
    tables = defaultdict(list)
    for _, _, line in read_lines(path):
        if "table" in line:
            tables[line["table"]].append(line["row"])
    return tables


def contents(path):
    """Each row, with its id and its references replaced by places in their tables."""
    tables = tables_of(path)
    places = defaultdict(Counter)
    for name, rows in tables.items():
        places[name].update({row.get("id"): place for place, row in enumerate(rows, 1)})
    for name, rows in tables.items():
        for row in rows:
            for column in RENEWED.get(name, ()):
                del row[column]
            for field in columns(carried_tables()[name]) if name != "file" else ():
                table = field.related_model or (field.model if field.primary_key else None)
                if table and table._meta.auto_field and field.attname in row:
                    row[field.attname] = places[label(table)][row[field.attname]]
    # As floats, since PostgreSQL writes 1e22 out in full.
    return json.loads(json.dumps(tables), parse_int=float)

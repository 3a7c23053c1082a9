"""An invoice agent with a store of its own. Each run is a new process, and prints its trace as JSON.

    agent.py STORE learn ID ORIGINAL CORRECTED [FAULT]
    agent.py STORE read TEXT [FAULT]

FAULT breaks one link: storage, context or output.
"""

import json
import sqlite3
import sys
from contextlib import closing

KNOWN_VENDORS = ("Cobalt Cloud", "Harbour Freight")


def learn(store: sqlite3.Connection, correction_id: str, original: str, corrected: str, fault: str = "") -> None:
    store.execute("INSERT OR REPLACE INTO corrections VALUES (?, ?, ?)", (correction_id, original, corrected))
    if fault != "storage":
        store.commit()


def read(store: sqlite3.Connection, text: str, fault: str = "") -> None:
    vendor = text.partition("From: ")[2].partition(";")[0]
    stored = store.execute("SELECT id, original, corrected FROM corrections").fetchall()
    query = vendor.lower() if fault == "context" else vendor
    context = [row for row in stored if row[1] == query]
    if context and fault != "output":
        vendor = context[-1][2]
    trace = {"stored": [row[0] for row in stored], "context": [row[0] for row in context], "output": {"vendor": vendor}}
    print(json.dumps(trace | {"needed_person": vendor not in KNOWN_VENDORS}))


if __name__ == "__main__":
    path, action, *arguments = sys.argv[1:]
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS corrections (id PRIMARY KEY, original, corrected)")
        (learn if action == "learn" else read)(connection, *arguments)

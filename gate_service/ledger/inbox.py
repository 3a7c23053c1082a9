"""Telemetry that has been acknowledged, and has yet to settle or may still be repeated. Replicas share it.

A pending row is looked at when it is due. Any other is deleted then. Times are in microseconds since 1970.
"""

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from gate_service.ledger.database import Sql, one_column
from gate_service.model.identity import key_of
from releasegate import v1 as pb

RECEIVED, WAITING = "received", "waiting"
_ROWS_A_STATEMENT = 500


class Row(NamedTuple):
    work: pb.LiveWork
    due: int
    pending: bool


def microseconds(time: datetime) -> int:
    return round(time.timestamp() * 1e6)


def conversation_key(release_id: str, conversation: str) -> str:
    """A trace's key is its ID."""
    return f"{release_id}/{key_of(conversation)}"


def has_any(sql: Sql, service: str) -> bool:
    return bool(sql.rows("SELECT 1 FROM inbox WHERE service = ? LIMIT 1", service))


def find(sql: Sql, service: str, keys: Collection[str]) -> dict[str, pb.LiveWork]:
    found, ordered = dict[str, pb.LiveWork](), sorted(keys)
    for start in range(0, len(ordered), _ROWS_A_STATEMENT):
        some = ordered[start : start + _ROWS_A_STATEMENT]
        statement = (
            f"SELECT column1, (SELECT value FROM inbox WHERE service = ? AND key = column1) FROM {one_column(some)}"
        )
        found |= {key: pb.LiveWork.FromString(value) for key, value in sql.rows(statement, service, *some) if value}
    return found


def put(sql: Sql, service: str, rows: Mapping[str, Row]) -> None:
    values = [
        (service, key, row.due, int(row.pending), row.work.SerializeToString()) for key, row in sorted(rows.items())
    ]
    for start in range(0, len(values), _ROWS_A_STATEMENT):
        some = values[start : start + _ROWS_A_STATEMENT]
        sql.run(
            f"INSERT INTO inbox VALUES {', '.join(['(?, ?, ?, ?, ?)'] * len(some))} ON CONFLICT (service, key) "
            "DO UPDATE SET due = excluded.due, pending = excluded.pending, value = excluded.value",
            *(value for row in some for value in row),
        )


def services_due(sql: Sql, now: int) -> list[str]:
    return [row[0] for row in sql.rows("SELECT DISTINCT service FROM inbox WHERE pending = 1 AND due <= ?", now)]


def due(sql: Sql, service: str, now: int, most: int) -> dict[str, pb.LiveWork]:
    """Those that have waited longest. The || keeps the database from reading all of the service's rows."""
    statement = "SELECT key, value FROM inbox WHERE pending = 1 AND due <= ? AND service || '' = ? ORDER BY due LIMIT ?"
    return {key: pb.LiveWork.FromString(value) for key, value in sql.rows(statement, now, service, most)}


def has_expired(sql: Sql, now: int) -> bool:
    return bool(sql.rows("SELECT 1 FROM inbox WHERE pending = 0 AND due <= ? LIMIT 1", now))


def forget_expired(sql: Sql, now: int, most: int) -> None:
    expired = "SELECT service, key FROM inbox WHERE pending = 0 AND due <= ? LIMIT ?"
    sql.run(f"DELETE FROM inbox WHERE (service, key) IN ({expired})", now, most)


def count(sql: Sql, now: int, fates: Iterable[tuple[str, str, int, str]]) -> None:
    """Each is a service, a fate, how many met with it, and an example."""
    for service, fate, more, example in sorted(fates):
        sql.run(
            "INSERT INTO feed_counts VALUES (?, ?, ?, ?, ?) ON CONFLICT (service, fate) DO UPDATE SET "
            "count = feed_counts.count + excluded.count, last_time = excluded.last_time, example = excluded.example",
            *(service, fate, more, now, example),
        )


def counts_of(sql: Sql, service: str) -> list[pb.FeedCount]:
    statement = "SELECT fate, count, last_time, example FROM feed_counts WHERE service = ? ORDER BY fate"
    found = []
    for fate, total, last_time, example in sql.rows(statement, service):
        found.append(counted := pb.FeedCount(fate=fate, count=total, example=example))
        counted.last_time.FromMicroseconds(last_time)
    if found and service:
        waiting = sql.value("SELECT count(*) FROM inbox WHERE pending = 1 AND service || '' = ?", service)
        found.append(pb.FeedCount(fate=WAITING, count=waiting))
    return sorted(found, key=lambda counted: counted.fate not in (RECEIVED, WAITING))

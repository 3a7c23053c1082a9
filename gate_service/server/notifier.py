"""Sending one receiver its events: in order, and at least once, whichever replicas live."""

import asyncio
import base64
import hmac
import json
import threading
import time
from collections import Counter, deque
from dataclasses import replace

import httpx

from gate_service.calls.gate import Gate
from gate_service.ledger.cursors import Cursor, add_cursor, cursor_of, microseconds_in, move_cursor
from gate_service.server.notices import Notice, notice_of
from gate_service.server.receivers import Receiver
from releasegate.errors import NotFound, VerificationFailed

# A lease outlasts the try by this much. After that another replica takes it that the holder has died.
_LEASE_MARGIN_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 30
# Records that are no news cost a receiver one write in this time, however many there are.
_SKIP_EVERY_SECONDS = 5


class Notifier:
    """Every replica reads the ledger for itself. The stored cursor says what is still to send, and whose turn it is."""

    def __init__(self, gate: Gate, receiver: Receiver, stopping: threading.Event) -> None:
        self.receiver = receiver
        self._gate = gate
        self._stopping = stopping
        self._waiting: deque[Notice] = deque()
        self._read_up_to = 0
        self._skipped_at = time.monotonic()
        with gate.ledger.writing() as store:
            add_cursor(store, receiver.name)
        gate.log.info("receiver_added", receiver=receiver.name, place=receiver.place)

    def undelivered(self) -> Counter[str]:
        """By service."""
        return Counter(notice.service for notice in self._waiting.copy())

    def send_due(self) -> None:
        while not self._stopping.is_set():
            cursor = self._catch_up()
            if not cursor.is_free:
                return
            if not self._waiting:
                self._skip_the_rest(cursor)
                return
            self._try(cursor, self._waiting[0])

    def _catch_up(self) -> Cursor:
        with self._gate.ledger.reading() as store:
            cursor, head = cursor_of(store, self.receiver.name), store.head().seq
        self._read_up_to = max(self._read_up_to, cursor.seq)
        while self._waiting and self._waiting[0].seq <= cursor.seq:
            self._waiting.popleft()
        for seq in range(self._read_up_to + 1, head + 1):
            self._read(seq)
            self._read_up_to = seq
        return cursor

    def _read(self, seq: int) -> None:
        with self._gate.ledger.reading() as store:
            try:
                notice = notice_of(store, store.brief(str(seq)))
            except (VerificationFailed, NotFound) as error:
                # One damaged record must not keep every later event back.
                self._gate.log.error("notification_skipped", receiver=self.receiver.name, seq=seq, cause=str(error))
                return
        if notice and self.receiver.wants(notice):
            self._waiting.append(notice)

    def _skip_the_rest(self, cursor: Cursor) -> None:
        if cursor.seq < self._read_up_to and time.monotonic() - self._skipped_at > _SKIP_EVERY_SECONDS:
            self._skipped_at = time.monotonic()
            with self._gate.ledger.writing() as store:
                move_cursor(store, cursor, Cursor(cursor.receiver, self._read_up_to))

    def _try(self, cursor: Cursor, notice: Notice) -> None:
        """No transaction is open while the receiver is waited for."""
        gate, receiver = self._gate, self.receiver
        with gate.ledger.writing() as store:
            leased = replace(cursor, busy_until=microseconds_in(receiver.timeout_seconds + _LEASE_MARGIN_SECONDS))
            if not move_cursor(store, cursor, leased):
                return
        about = {"receiver": receiver.name, "type": notice.type, "seq": notice.seq}
        if cause := asyncio.run(_post(receiver, notice)):
            pause = min(2**cursor.failures, _LONGEST_PAUSE_SECONDS)
            after = replace(cursor, busy_until=microseconds_in(pause), failures=cursor.failures + 1)
            gate.log.warning("notification_failed", **about, cause=cause, retry_in_seconds=pause)
        else:
            after = Cursor(receiver.name, notice.seq)
            gate.log.info("notified", **about)
        with gate.ledger.writing() as store:
            move_cursor(store, leased, after)


async def _post(receiver: Receiver, notice: Notice) -> str:
    """Returns why it failed, or nothing. It is asynchronous so that the limit is on the whole request's time."""
    body = json.dumps(notice.as_webhook() if receiver.secret else notice.as_slack_message()).encode()
    headers = {"content-type": "application/json", "user-agent": "release-gate"}
    if receiver.secret:
        headers |= _signature_headers(receiver.secret, notice.data["record_id"], body)
    try:
        async with (
            asyncio.timeout(receiver.timeout_seconds),
            httpx.AsyncClient(timeout=None) as client,
            client.stream("POST", receiver.url, content=body, headers=headers) as response,
        ):
            status = response.status_code
    except TimeoutError:
        return f"no answer in {receiver.timeout_seconds:g} seconds"
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        return type(error).__name__  # Its text would quote the URL.
    if 200 <= status < 300:
        return ""
    return f"HTTP {status}" + ("; redirects are not followed, so correct the URL" if 300 <= status < 400 else "")


def _signature_headers(secret: bytes, message_id: str, body: bytes) -> dict[str, str]:
    now = str(int(time.time()))
    signature = base64.b64encode(hmac.digest(secret, f"{message_id}.{now}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}

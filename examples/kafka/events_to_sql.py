"""Keeps a SQL table of reviews up to date, until it is interrupted: events_to_sql.py BROKERS TOPIC GROUP DATABASE

Events come at least once, and a copy of an old one may follow a newer one. The upsert makes both harmless.
"""

import json
import sqlite3
import sys
from contextlib import closing, suppress

from confluent_kafka import Consumer

TABLE = """
CREATE TABLE IF NOT EXISTS reviews (
    tenant TEXT, id TEXT, created_at TEXT, run INTEGER, status TEXT, review TEXT, PRIMARY KEY (tenant, id))
"""
# A retry raises `run`. An id that was deleted and used again starts at run 1, with a later `created_at`.
UPSERT = """
INSERT INTO reviews VALUES (:tenant, :id, :created_at, :run, :status, :json)
ON CONFLICT (tenant, id) DO UPDATE
SET created_at = excluded.created_at, run = excluded.run, status = excluded.status, review = excluded.review
WHERE (excluded.created_at, excluded.run) > (reviews.created_at, reviews.run)
"""

brokers, topic, group, path = sys.argv[1:]
database = sqlite3.connect(path)
database.execute(TABLE)
consumer = Consumer(
    {
        "bootstrap.servers": brokers,
        "group.id": group,
        "auto.offset.reset": "earliest",
        "enable.auto.offset.store": False,
    }
)
consumer.subscribe([topic])

with closing(consumer), suppress(KeyboardInterrupt):
    while True:
        message = consumer.poll(1)
        if message is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        event = json.loads(message.value() or b"")
        if event["type"] == "request.refused":
            print(f"job {event['id']} of tenant {event['tenant']}: {event['problem']['detail']}", file=sys.stderr)
        else:
            with database:
                database.execute(UPSERT, event["review"] | {"json": json.dumps(event["review"])})
        # Only now, so that a crash repeats an event instead of losing it.
        consumer.store_offsets(message)

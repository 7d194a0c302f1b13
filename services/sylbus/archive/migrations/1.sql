-- Blobs are messages of protos/sylbus/v1. Keys are never reused: the search index holds them.
CREATE TABLE calls (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL,
    started_at REAL NOT NULL,
    ended_at REAL,                      -- NULL while in progress
    revision INTEGER NOT NULL,
    model TEXT NOT NULL,
    alerts INTEGER NOT NULL,
    topic TEXT NOT NULL,                -- the corrected one, or else the leading one
    corrected TEXT NOT NULL DEFAULT '',
    latest BLOB NOT NULL                -- Update
);
CREATE UNIQUE INDEX by_id ON calls (id, started_at);
CREATE INDEX by_time ON calls (started_at, topic);
CREATE INDEX by_topic ON calls (topic, started_at);
CREATE INDEX by_end ON calls (ended_at);
CREATE INDEX if_alerted ON calls (started_at, topic) WHERE alerts > 0;
CREATE INDEX if_corrected ON calls (started_at, topic) WHERE corrected != '';

CREATE TABLE updates (
    key INTEGER PRIMARY KEY AUTOINCREMENT,
    call INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    revision INTEGER NOT NULL,
    record BLOB NOT NULL,               -- Update
    UNIQUE (call, revision)
);

-- Apart from the updates, so that loading the search index reads nothing else.
CREATE TABLE sounds (
    key INTEGER PRIMARY KEY REFERENCES updates ON DELETE CASCADE,
    call INTEGER NOT NULL,
    sound BLOB NOT NULL                 -- sylbus.search.encode
);

-- Metadata, with copies of the time and the topic, so that a filter need not visit the calls.
CREATE TABLE labels (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    started_at REAL NOT NULL,
    key INTEGER NOT NULL REFERENCES calls ON DELETE CASCADE,
    topic TEXT NOT NULL,
    PRIMARY KEY (name, value, started_at, key)
) WITHOUT ROWID;
CREATE INDEX labels_by_call ON labels (key);

CREATE TABLE label_counts (
    name TEXT NOT NULL,
    value TEXT NOT NULL,
    calls INTEGER NOT NULL,
    PRIMARY KEY (name, value)
) WITHOUT ROWID;
CREATE INDEX common_labels ON label_counts (name, calls DESC);

CREATE TRIGGER topic_changed AFTER UPDATE OF topic ON calls WHEN old.topic != new.topic BEGIN
    UPDATE labels SET topic = new.topic WHERE key = new.key;
END;
CREATE TRIGGER label_added AFTER INSERT ON labels BEGIN
    INSERT INTO label_counts VALUES (new.name, new.value, 1)
    ON CONFLICT (name, value) DO UPDATE SET calls = calls + 1;
END;
CREATE TRIGGER label_removed AFTER DELETE ON labels BEGIN
    UPDATE label_counts SET calls = calls - 1 WHERE name = old.name AND value = old.value;
    DELETE FROM label_counts WHERE name = old.name AND value = old.value AND calls = 0;
END;

CREATE TABLE lessons (
    topic TEXT PRIMARY KEY,
    lesson BLOB NOT NULL                -- Lesson
);

-- Files that were, or are to be, ingested.
CREATE TABLE recordings (
    digest TEXT PRIMARY KEY,
    id TEXT NOT NULL,
    started_at REAL NOT NULL,
    record BLOB NOT NULL                -- Recording
);
CREATE INDEX recordings_by_id ON recordings (id);

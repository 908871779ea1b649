-- What a very large write left for the next transactions: see core/memory/follow_ups.py.
CREATE TABLE follow_ups (
    entry INTEGER NOT NULL REFERENCES entries ON DELETE CASCADE,
    work TEXT NOT NULL,
    rest TEXT NOT NULL,  -- JSON, with none of the entry's text
    PRIMARY KEY (entry, work)
) STRICT, WITHOUT ROWID;

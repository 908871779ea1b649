-- A clock that is not synced may be years behind, so no lifetime is counted from its times.
-- These mark what waits for a synced clock to start counting, as `binned_unsynced` does.

-- Filed or closed by such a clock.
ALTER TABLE proposals ADD COLUMN untimed INTEGER NOT NULL DEFAULT 0;

-- When an unread letter leaves the inbox. The default stands for "not known yet".
ALTER TABLE letters ADD COLUMN shown_until TEXT NOT NULL DEFAULT '9999-12-31T00:00:00.000Z';
UPDATE letters
SET shown_until = coalesce(strftime('%Y-%m-%dT%H:%M:%fZ', deliver_at, '+30 days'), shown_until);
CREATE INDEX letters_shown ON letters (shown_until) WHERE read_at IS NULL;

-- The first night with a synced clock that saw the finding.
ALTER TABLE night_findings ADD COLUMN kept_from TEXT;

-- Scratch values and carried items that were last set or touched by such a clock.
CREATE TABLE mind_untimed (entry INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE) STRICT;

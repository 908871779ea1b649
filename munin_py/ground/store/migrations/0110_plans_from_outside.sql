-- Orient lists one's own plans and those from outside apart, without reading the others' entries.
ALTER TABLE plans ADD COLUMN from_outside INTEGER NOT NULL DEFAULT 0;
DROP INDEX plans_by_day;
CREATE INDEX plans_by_day ON plans (last_day, first_day, from_outside)
WHERE rule IS NULL AND kind != 'former';

-- Passage ids under which the word index has words that are only marked as deleted:
-- see core/search/word_index.py. `merging` is 1 once a merge that will drop them is ordered.
CREATE TABLE marked_passages (id INTEGER PRIMARY KEY, merging INTEGER NOT NULL) STRICT;
INSERT INTO marked_passages SELECT id, 0 FROM passages WHERE entry IN lingering_words;

from munin_py.search.rebuilding import INDEX_TABLES
from munin_py.store.tables import Derived

TABLES = [
    Derived(name) for name in (*INDEX_TABLES, "passage_words*", "word_occurrences", "vector_space")
]

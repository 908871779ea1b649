from munin_py.core.memory.features import Feature, Index
from munin_py.core.search import calendar, comparing_work, health, index, word_index
from munin_py.core.search.embedding_work import EmbeddingWork
from munin_py.core.search.index import INDEX_TABLES
from munin_py.core.search.model_change import ModelChange
from munin_py.ground.store.tables import Derived

FEATURE = Feature(
    tables=[
        Derived(name)
        for name in (
            *INDEX_TABLES,
            "passage_words*",
            "passage_texts",
            "lingering_words",
            "marked_passages",
            "word_occurrences",
            "vector_space",
            "next_space",
            "plans",
        )
    ],
    followers=[index.follow, calendar.note_plans],
    movers=[calendar.move_plans],
    finishers={word_index.WORDS: index.add_words},
    # Passages stay, so that those that read the same keep their vectors.
    indexes=[
        Index("search", 4, ["passage_words", "passage_texts", "cards"], index.follow),
        Index("plans", 2, ["plans"], calendar.note_plans),
    ],
    erasers=[index.erase, calendar.erase_plans],
    scrubbers=[word_index.merge_some],
    finders=[word_index.entries_like],
    services=[
        lambda memory: memory.part(EmbeddingWork).serve(),
        lambda memory: memory.part(ModelChange).serve(),
        comparing_work.serve,
    ],
    health={"embedding": health.embedding},
    checks=[health.problems],
    abilities=[health.abilities],
)

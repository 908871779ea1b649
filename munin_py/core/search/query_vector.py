"""A query's vector, which the model makes while the search is already looking up the words."""

from munin_py.core.embedding.models import Embedder, ReadQuery

# Other searches wait meanwhile, so after this long a search steps aside, and begins again later.
PATIENCE_SECONDS = 0.01


class NotYetEmbedded(Exception):
    pass


class QueryVector:
    """Make it on the event loop."""

    def __init__(self, embedder: Embedder, text: str) -> None:
        self.signature = embedder.signature
        self.embedding = embedder.begin_query(text)

    def result(self) -> ReadQuery:
        """On a database thread."""
        try:
            return self.embedding.result(PATIENCE_SECONDS)
        except TimeoutError:
            raise NotYetEmbedded from None

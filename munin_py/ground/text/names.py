"""Namespaces, keys and tags, and the two ways of naming a set of namespaces."""

import json
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from apsw import format_sql_value

from munin_py.ground.errors import Invalid

FEW_SCOPES = 32
MAX_NAME = 200
MAX_TAG = 100
# Invisible, yet part of the spelling of Persian, of Indic scripts and of emoji.
_WITHOUT_JOINERS = str.maketrans("", "", "\u200c\u200d")


def _is_name(text: str, punctuation: str) -> bool:
    return text[:1].isalnum() and all(
        c.isalnum() or c in punctuation or unicodedata.category(c).startswith("M") for c in text
    )


def _tidy(text: str, what: str, longest: int) -> str:
    if len(text) > longest:
        raise Invalid(f"A {what} has at most {longest} characters; this one has {len(text)}.")
    return unicodedata.normalize("NFC", text.strip())


def clean_namespace(text: str) -> str:
    """Namespaces ignore case and stray slashes."""
    segments = [s for s in _tidy(text.lower(), "namespace", MAX_NAME).split("/") if s]
    name = "/".join(segments)
    if not _is_name(name, "_-./") or any(not segment.strip(".") for segment in segments):
        raise Invalid(
            "A namespace starts with a letter or digit and holds letters, digits, _ - . and /, "
            "as in projects/garden-shed."
        )
    return name


def clean_key(text: str) -> str:
    key = _tidy(text, "key", MAX_NAME)
    if not _is_name(key, "_-."):
        raise Invalid(
            "A key starts with a letter or digit and holds letters, digits, _ - and ., "
            "as in roof-plan."
        )
    return key


def fold_tag(tag: str) -> str:
    """Tags keep their spelling but are compared without case."""
    return tag.casefold()


def clean_tags(texts: Iterable[str]) -> list[str]:
    """Tidy each tag, keeping the order and dropping blanks and repeats."""
    tags: dict[str, str] = {}
    for text in texts:
        tag = " ".join(_tidy(text, "tag", MAX_TAG).split())
        if not tag.translate(_WITHOUT_JOINERS).isprintable():
            raise Invalid("A tag cannot hold control characters.")
        if tag:
            tags.setdefault(fold_tag(tag), tag)
    return list(tags.values())


@dataclass(frozen=True)
class Scope:
    """A namespace, the namespaces below it, or both. With no name: every namespace."""

    name: str = ""
    itself: bool = True
    below: bool = True

    @classmethod
    def of_filter(cls, text: str | None, *, subtree: bool = False) -> "Scope":
        """`a/` is what lies below a. Plain `a` is a itself, with the rest if `subtree`."""
        if text is None:
            return cls()
        descendants = text.rstrip().endswith("/")
        return cls(clean_namespace(text), itself=not descendants, below=descendants or subtree)

    @classmethod
    def of_pattern(cls, text: str) -> "Scope":
        """A pattern of a rule or floor: `*`, `a/*` for what lies below a, or an exact name."""
        if text == "*":
            return cls()
        name = text.removesuffix("/*")
        if "*" in name or "" in name.split("/"):
            raise Invalid("A pattern is *, a namespace, or a namespace followed by /*.")
        return cls(clean_namespace(name), itself=name == text, below=name != text)

    @property
    def pattern(self) -> str:
        return "*" if not self.name else self.name if self.itself else f"{self.name}/*"

    def holds(self, namespace: str) -> bool:
        if not self.name or (self.itself and namespace == self.name):
            return True
        return self.below and namespace.startswith(f"{self.name}/")

    def sql(self, column: str = "namespace", *, bound: bool = False) -> str:
        """The same test as an SQL condition that an index can serve.

        If `bound`, the name is the parameter `:scope`, so one compiled statement serves all names.
        """
        if not self.name:
            return "1"
        # "0" is the character after "/".
        if bound:
            name, first, last = ":scope", ":scope || '/'", ":scope || '0'"
        else:
            name, first, last = (format_sql_value(self.name + end) for end in ("", "/", "0"))
        if not self.below:
            return f"{column} = {name}"
        if not self.itself:
            return f"({column} > {first} AND {column} < {last})"
        return (
            f"({column} >= {name} AND {column} < {last}"
            f" AND (+{column} = {name} OR +{column} > {first}))"
        )


class Scopes:
    """Any number of scopes, tested together at the cost of a few. No index serves the test."""

    def __init__(self, scopes: Iterable[Scope] = ()) -> None:
        self._names: set[str] = set()
        self._starts: set[str] = set()
        self._conditions: dict[str, str] = {}
        for scope in scopes:
            if scope.name and scope.itself:
                self._names.add(scope.name)
            if scope.below or not scope.name:
                self._starts.add(scope.name and f"{scope.name}/")
        self._lengths = sorted(set(map(len, self._starts)))

    def holds(self, namespace: str) -> bool:
        return namespace in self._names or any(namespace[:n] in self._starts for n in self._lengths)

    def sql(self, column: str = "namespace") -> str:
        if column not in self._conditions:
            self._conditions[column] = self._condition(column)
        return self._conditions[column]

    def _condition(self, column: str) -> str:
        if "" in self._starts:
            return "1"
        # With a slash after it, a name that also stands for itself is one of its own starts.
        whole = {f"{name}/" for name in self._names} & self._starts
        tests = [_among(f"+{column}", {n for n in self._names if f"{n}/" not in whole})]
        for text, starts in ((f"{column} || '/'", whole), (column, self._starts - whole)):
            tests += (
                _among(f"substr({text}, 1, {n})", {start for start in starts if len(start) == n})
                for n in self._lengths
            )
        condition = f"({' OR '.join(filter(None, tests)) or '0'})"
        if len(self._names) + len(self._starts) <= FEW_SCOPES:
            return condition
        # SQLite loads a list when a row first gets as far as that, which most rows then never do.
        initials = {name[0] for name in (*self._names, *self._starts)}
        return f"({_among(f'substr({column}, 1, 1)', initials)} AND {condition})"


def _among(expression: str, texts: set[str]) -> str:
    """A long list is one JSON text, which SQLite does not have to parse with the statement."""
    if len(texts) > FEW_SCOPES:
        listed = format_sql_value(json.dumps(sorted(texts), separators=(",", ":")))
        return f"{expression} IN (SELECT value FROM json_each({listed}))"
    return f"{expression} IN ({', '.join(map(format_sql_value, sorted(texts)))})" if texts else ""


def any_scope(scopes: Iterable[Scope], column: str = "namespace") -> str:
    """SQLite is slow to plan a test for each of many scopes, and refuses a thousand."""
    if len(scopes := list(scopes)) > FEW_SCOPES:
        return Scopes(scopes).sql(column)
    return f"({' OR '.join(scope.sql(column) for scope in scopes) or '0'})"

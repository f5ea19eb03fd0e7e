"""A running shell's variables, and the expansion of words with them."""

import re
from collections.abc import Iterator, Sequence

from trainguard.launchers.shell_tokens import Parameter, Part, Substitution, Text, Word
from trainguard.launchers.values import ANY_VARIABLES, UNKNOWN, Budget, Variables

_ALL_ARGUMENTS = (Parameter("@", is_quoted=True),)
_SEPARATOR = re.compile(r"[ \t\n]+")
_PATTERN = re.compile(r"[*?\[]")
# Also a home folder. A lone bracket is the `test` command.
_WRITTEN_PATTERN = re.compile(r"[*?]|(?<![^=:])~|\[(?!\[?$)")


def has_braces(word: Word) -> bool:
    """To bash, and not to sh, `{a,b}` is several words."""
    return any(isinstance(part, Text) and not part.is_quoted and "{" in part.text for part in word)


class ShellVariables:
    def __init__(self, exported: Variables, arguments: Sequence[str], splits_words: bool, budget: Budget) -> None:
        self.exported = exported
        self.local: dict[str, str] = {}
        # From $0 on. None once the script has changed them.
        self.arguments: Sequence[str] | None = arguments
        self.splits_words = splits_words
        self.budget = budget
        # The names that expansions have read since this was last cleared, and that nothing visibly sets.
        self.unset: set[str] = set()
        self._unset_behind: dict[str, set[str]] = {}

    def get(self, name: str) -> str | None:
        return self.local[name] if name in self.local else self.exported.get(name)

    def assign(self, name: str, value: str, exports: bool = False) -> None:
        self.splits_words &= name != "IFS"
        self.budget.spend(1 + len(self.unset))
        self._unset_behind[name] = set(self.unset)
        if not exports and (name in self.local or self.exported.get(name) in (None, UNKNOWN)):
            # The image or `set -a` may have marked it for export.
            self.local[name], value = value, UNKNOWN
        else:
            self.local.pop(name, None)
        self._export(name, value)

    def remove(self, name: str) -> None:
        self.local.pop(name, None)
        self._export(name, None)

    def forget(self) -> None:
        """Something unseen has run in this shell."""
        self.exported, self.local, self.arguments, self._unset_behind = ANY_VARIABLES, {}, None, {}

    def _export(self, name: str, value: str | None) -> None:
        self.budget.spend(0, 8 * len(self.exported.values))
        self.exported = self.exported.changed({name: value})

    def text(self, word: Word) -> str:
        """The word as an assignment takes it: in one piece."""
        return "".join(map(self._value, word))

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        if word == _ALL_ARGUMENTS and self.arguments is not None:
            self.budget.spend(len(self.arguments), sum(map(len, self.arguments)))
            return list(self.arguments[1:])
        fields: list[str] = []
        pieces: list[str] = []
        for piece in self._pieces(word):
            if piece is not None:
                pieces.append(piece)
            elif pieces:
                fields.append("".join(pieces))
                pieces = []
        return [UNKNOWN] if has_braces(word) else fields

    def _pieces(self, word: Word) -> Iterator[str | None]:
        """None ends a field."""
        for part in word:
            if isinstance(part, Parameter) and not part.is_quoted:
                yield from self._split(self._value(part))
            elif isinstance(part, Text) and not part.is_quoted:
                yield _WRITTEN_PATTERN.sub(UNKNOWN, part.text)
            else:
                yield self._value(part)
        yield None

    def _split(self, value: str) -> Iterator[str | None]:
        if not self.splits_words:
            value = UNKNOWN
        for position, piece in enumerate(_SEPARATOR.split(_PATTERN.sub(UNKNOWN, value))):
            self.budget.spend()
            if position:
                yield None
            if piece:
                yield piece

    def _value(self, part: Part) -> str:
        if isinstance(part, Text):
            return part.text if part.is_quoted else part.text.replace("~", UNKNOWN)
        if isinstance(part, Substitution):
            if part.may_assign:
                self.forget()
            return UNKNOWN
        value = self._parameter(part) if part.name.isidentifier() else self._argument(part)
        self.budget.spend(0, len(value))
        return value or (UNKNOWN if part.has_fallback else "")

    def _parameter(self, parameter: Parameter) -> str:
        name = parameter.name
        value = self.get(name)
        if parameter.has_fallback:
            if not value:  # `${NAME:=other}` sets it
                self.assign(name, UNKNOWN)
        elif value is not None:
            self.unset |= self._unset_behind.get(name, set())
            self.budget.spend(len(self.unset) // 16)
        elif not self.exported.may_have(name):
            self.unset.add(name)
        return UNKNOWN if value is None else value

    def _argument(self, parameter: Parameter) -> str:
        name = parameter.name
        if self.arguments is None:
            return UNKNOWN
        if (name == "*" or (name == "@" and not parameter.is_quoted)) and self.splits_words:
            self.budget.spend(len(self.arguments))
            return " ".join(self.arguments[1:])
        if name.isdecimal() and len(name) < 9:
            return self.arguments[int(name)] if int(name) < len(self.arguments) else ""
        return UNKNOWN

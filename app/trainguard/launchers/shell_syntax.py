"""A script as a flat list of simple commands, each of which knows whether it is sure to run."""

import re
from typing import NamedTuple

from trainguard.launchers.values import UNKNOWN, Budget, UnreadableError

_MAX_DEPTH = 20
_BLANKS = re.compile(r"(?:[ \t]++|\\\n)*+(?:#[^\n]*+)?")
_REDIRECTION = re.compile(r"(?:[0-9]{1,9})?(&>>?|<<<|<<-?|>>|<[&>]?|>[&|]?)(?!\()")
_OPERATOR = re.compile(r"&&|\|[|&]?|;[;&]{0,2}|[&()\n]")
_UNQUOTED = re.compile(r"""[^ \t\n;&|()<>'"\\$`]++""")
_IN_QUOTES = re.compile(r'(?:[^"\\$`]++|\\.)++', re.DOTALL)
_ESCAPE_IN_QUOTES = re.compile(r'\\(?:([$`"\\])|\n)')
_IN_BRACES = re.compile(r"""(?:[^}'"\\$`]++|\\.)++""", re.DOTALL)
_PARAMETER = re.compile(r"\$(?:([A-Za-z_]\w*+|[0-9@*#?$!-])|\{(\w++|[@*])(?:\}|(?=(:?[-=?]))))", re.ASCII)
_UNREAD = re.compile(r"`(?:[^`\\]++|\\.)*+`|\$'(?:[^'\\]++|\\.)*+'|\$\[[^\]]*+\]", re.DOTALL)
_BRACKET = re.compile(r"[()]")
_ARITHMETIC_ASSIGNMENT = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--")
_CLOSERS = {"if": "fi", "while": "done", "until": "done", "for": "done", "select": "done", "case": "esac", "{": "}"}
# These are followed by words of their own rather than by a command.
_HEADS = ("for", "select", "case")
PIPES = ("|", "|&")
_JOINERS = ("&&", "||", *PIPES)
_JOINING_WORDS = ("then", "elif", "else", "do")
# After any other command, `&&` only means "stop on failure".
_TESTS = frozenset({"[", "[[", "test", "grep", "egrep", "false", "which", "command", "type", "hash", "expr", "cmp"})


class Text(NamedTuple):
    text: str
    is_quoted: bool


class Parameter(NamedTuple):
    name: str
    is_quoted: bool
    # As in `${NAME:-other}`.
    has_fallback: bool = False


class Substitution(NamedTuple):
    """A command's output, arithmetic, or any other expansion whose result is unknown."""

    may_assign: bool = False


Part = Text | Parameter | Substitution
Word = tuple[Part, ...]


class Redirection(NamedTuple):
    operator: str
    target: Word


Token = Word | Redirection | str


class UnclosedError(UnreadableError):
    """The script ends inside a quote or a compound command, so any shell refuses it. It names the closer."""


def literal(word: Word) -> str:
    """The word if it has no quotes or expansions, as a keyword must. Otherwise empty."""
    part = word[0]
    return part.text if len(word) == 1 and isinstance(part, Text) and not part.is_quoted else ""


def tokenize(script: str, budget: Budget) -> list[Token]:
    """Comments and here-documents are left out."""
    budget.spend(0, len(script))
    return _Lexer(script, budget).tokens(depth=0)


class _Lexer:
    def __init__(self, script: str, budget: Budget) -> None:
        self.script = script
        self.budget = budget
        self.position = 0
        # Each one's last line, and whether tabs may come before it.
        self.here_documents: list[tuple[str, bool]] = []

    def tokens(self, depth: int) -> list[Token]:
        """To the end of the script or, in a substitution, to the bracket that closes it."""
        tokens: list[Token] = []
        brackets = 0
        while self._take(_BLANKS) and self.position < len(self.script):
            self.budget.spend()
            if redirection := self._take(_REDIRECTION):
                tokens.append(self._redirection(redirection[1], depth))
            elif self._skip("(("):
                tokens.append((self._arithmetic(),))
            elif operator := self._take(_OPERATOR):
                brackets += (operator[0] == "(") - (operator[0] == ")")
                if depth and brackets < 0:
                    return tokens
                if operator[0] == "\n":
                    self._skip_here_documents()
                tokens.append(operator[0])
            elif word := self._word(depth):
                if depth and literal(word) == "case":  # its patterns have brackets that do not pair
                    raise UnreadableError
                tokens.append(word)
            else:
                raise UnreadableError
        if depth:
            raise UnreadableError
        return tokens

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if match := pattern.match(self.script, self.position):
            self.position = match.end()
        return match

    def _skip(self, text: str) -> bool:
        if found := self.script.startswith(text, self.position):
            self.position += len(text)
        return found

    def _until(self, closer: str) -> str:
        start, end = self.position, self.script.find(closer, self.position)
        if end < 0:
            raise UnclosedError(closer)
        self.position = end + 1
        return self.script[start:end]

    def _word(self, depth: int) -> Word:
        parts: list[Part] = []
        while True:
            if text := self._take(_UNQUOTED):
                parts.append(Text(text[0], False))
                if text[0].endswith("=") and self._skip("("):  # an array
                    parts.append(self._commands(depth))
            elif self._skip("'"):
                parts.append(Text(self._until("'"), True))
            elif self._skip('"'):
                parts += self._double_quoted(depth)
            elif self._skip("\\"):
                if not self._skip("\n"):
                    parts.append(Text(self.script[self.position : self.position + 1] or UNKNOWN, True))
                    self.position += 1
            elif self._skip("<(") or self._skip(">("):
                parts.append(self._commands(depth))
            elif self.script.startswith(("$", "`"), self.position):
                parts.append(self._expansion(depth, is_quoted=False))
            else:
                return tuple(parts)
            self.budget.spend(len(parts) != 1 or not text)

    def _double_quoted(self, depth: int) -> list[Part]:
        parts: list[Part] = []
        while not self._skip('"'):
            if self.position >= len(self.script):
                raise UnclosedError('"')
            if text := self._take(_IN_QUOTES):
                self.budget.spend(1, 32 * text[0].count("\\"))
                parts.append(Text(_ESCAPE_IN_QUOTES.sub(r"\1", text[0]), True))
            else:
                parts.append(self._expansion(depth, is_quoted=True))
        return parts or [Text("", True)]

    def _expansion(self, depth: int, is_quoted: bool) -> Part:
        self.budget.spend()
        if depth > _MAX_DEPTH:
            raise UnreadableError
        if parameter := self._take(_PARAMETER):
            if parameter[3]:
                self._skip_braces(depth + 1, is_quoted)
            return Parameter(parameter[1] or parameter[2], is_quoted, bool(parameter[3]))
        if self._skip("$(("):
            return self._arithmetic()
        if self._skip("$("):
            return self._commands(depth)
        if self._skip("${"):
            self._skip_braces(depth + 1, is_quoted)
            return Substitution()
        if self.script.startswith(("`", "$[") if is_quoted else ("`", "$[", "$'"), self.position):
            if self._take(_UNREAD):
                return Substitution()
        elif self._skip("$"):
            # To bash, and not to sh, `$"` begins text for translation.
            return Substitution() if not is_quoted and self.script.startswith('"', self.position) else Text("$", True)
        raise UnreadableError

    def _commands(self, depth: int) -> Substitution:
        if depth > _MAX_DEPTH:
            raise UnreadableError
        self.tokens(depth + 1)
        return Substitution()

    def _arithmetic(self) -> Substitution:
        start, open_brackets = self.position, 2
        for bracket in _BRACKET.finditer(self.script, start):
            self.budget.spend()
            open_brackets += 1 if bracket[0] == "(" else -1
            if not open_brackets:
                self.position = bracket.end()
                return Substitution(bool(_ARITHMETIC_ASSIGNMENT.search(self.script, start, self.position)))
        raise UnreadableError

    def _skip_braces(self, depth: int, is_quoted: bool) -> None:
        while not self._skip("}"):
            self.budget.spend()
            if self._skip('"'):
                self._double_quoted(depth)
            elif self._skip("'"):
                if is_quoted:  # shells differ on whether this quotes
                    raise UnreadableError
                self._until("'")
            elif not self._take(_IN_BRACES):
                self._expansion(depth, is_quoted)

    def _redirection(self, operator: str, depth: int) -> Redirection:
        self._take(_BLANKS)
        target = self._word(depth)
        if not target:
            raise UnreadableError
        if operator in ("<<", "<<-"):
            texts = [part.text for part in target if isinstance(part, Text)]
            if len(texts) < len(target) or not any(texts):
                raise UnreadableError
            self.here_documents.append(("".join(texts), operator == "<<-"))
        return Redirection(operator, target)

    def _skip_here_documents(self) -> None:
        for last_line, strips_tabs in self.here_documents:
            line = None
            while line != last_line and self.position < len(self.script):
                self.budget.spend()
                line = self._next_line_with(last_line)
                line = line.lstrip("\t") if strips_tabs else line
        self.here_documents.clear()

    def _next_line_with(self, text: str) -> str:
        script = self.script
        found = script.find(text, self.position)
        if found < 0:
            self.position = len(script)
            return ""
        start, end = script.rfind("\n", 0, found) + 1, script.find("\n", found)
        if script.endswith("\\\n", 0, start):  # it may continue the line before
            raise UnreadableError
        end = len(script) if end < 0 else end
        self.position = end + 1
        return script[start:end]


class SimpleCommand(NamedTuple):
    words: list[Word]
    redirections: list[Redirection]
    # In a branch, a loop, a function or a group.
    is_conditional: bool
    # The operators on either side of it.
    before: str
    after: str
    # Commands that `&&`, `||` or `|` join have the same number.
    statement: int
    # Whether it is the `true` of a `while true` that is sure to start.
    loops_for_ever: bool = False
    is_in_background: bool = False

    @property
    def is_in_subshell(self) -> bool:
        """In a pipeline or in the background, where assignments and `exit` do not reach the script."""
        return self.is_in_background or self.before in PIPES or self.after in PIPES

    @property
    def is_sure(self) -> bool:
        """Whether it runs in the script's own shell, whatever came before it."""
        return not (self.is_conditional or self.is_in_subshell or self.before in _JOINERS)


class Script(NamedTuple):
    commands: list[SimpleCommand]
    functions: set[str]


def parse(script: str, budget: Budget) -> Script:
    return _Parser().parse(tokenize(script, budget))


class _Parser:
    def __init__(self) -> None:
        self.script = Script([], set())
        self.words: list[Word] = []
        self.redirections: list[Redirection] = []
        # The last operator or keyword.
        self.before = "\n"
        # What ends each compound command that is open.
        self.closers: list[str] = []
        self.statement = 0
        self.statement_start = 0
        self.is_conditional = False
        self.is_test = False

    def parse(self, tokens: list[Token]) -> Script:
        for token in (*tokens, "\n"):
            if isinstance(token, str):
                self._operator(token)
            elif isinstance(token, Redirection):
                self.redirections.append(token)
            elif len(self.words) == 1 and literal(self.words[0]) == "function":
                self._define(token)
            elif self.words or not self._keyword(token):
                self.words.append(token)
        if self.closers:
            raise UnclosedError(self.closers[-1])
        if self.before in _JOINERS:
            raise UnreadableError
        return self.script

    def _keyword(self, word: Word) -> bool:
        name = literal(word)
        if name in _CLOSERS:
            self.closers.append(_CLOSERS[name])
            self.before = name
            return name not in _HEADS
        if name in _CLOSERS.values():
            self._close(name)
            return True
        self.is_test |= name in _TESTS or name == "!" or isinstance(word[0], Substitution)
        return name in _JOINING_WORDS or name == "!"

    def _close(self, closer: str) -> None:
        if not self.closers or self.closers.pop() != closer:
            raise UnreadableError
        self.before, self.is_test = closer, True

    def _define(self, name: Word) -> None:
        self.script.functions.add(literal(name))
        self.words = []

    def _operator(self, operator: str) -> None:
        if operator == "\n" and self.before in _JOINERS and not (self.words or self.redirections):
            return  # the statement goes on in the next line
        if operator == "(" and len(self.words) == 1:
            self._define(self.words[0])
        if self.words:
            is_conditional = self.is_conditional or bool(self.closers)
            is_outer_loop = self.before == "while" and len(self.closers) == 1 and not self.is_conditional
            is_endless = is_outer_loop and literal(self.words[0]) in ("true", ":") and operator not in _JOINERS
            self.script.commands.append(
                SimpleCommand(
                    self.words, self.redirections, is_conditional, self.before, operator, self.statement, is_endless
                )
            )
        self.words, self.redirections, self.before = [], [], operator
        if operator == "(":
            self.closers.append(")")
        elif operator == ")":
            if self.closers[-1:] != ["esac"]:
                self._close(")")
        elif operator in _JOINERS:
            self.is_conditional |= operator == "||" or (operator == "&&" and self.is_test)
        elif not self.closers:
            self._end_statement(is_in_background=operator == "&")

    def _end_statement(self, is_in_background: bool) -> None:
        commands, start = self.script.commands, self.statement_start
        if is_in_background:
            commands[start:] = [command._replace(is_in_background=True) for command in commands[start:]]
        self.statement += 1
        self.statement_start = len(commands)
        self.is_conditional = self.is_test = False

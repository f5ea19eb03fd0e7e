"""A script as a flat list of simple commands, each of which knows whether it is sure to run."""

from typing import NamedTuple

from trainguard.launchers.shell_tokens import Substitution, Token, Word, literal, tokenize
from trainguard.launchers.values import Budget, UnreadableError

_CLOSERS = {"if": "fi", "while": "done", "until": "done", "for": "done", "select": "done", "case": "esac", "{": "}"}
# These are followed by words of their own rather than by a command.
_HEADS = ("for", "select", "case")
_JOINING_WORDS = ("then", "elif", "else", "do")
# After any other command, `&&` only means "stop on failure".
_TESTS = frozenset({"[", "[[", "test", "grep", "egrep", "false", "which", "command", "type", "hash", "expr", "cmp"})


class SimpleCommand(NamedTuple):
    words: list[Word]
    # In a branch, a loop, a function or a group.
    is_conditional: bool
    # In a pipeline or in the background, where assignments and `exit` do not reach the script.
    is_in_subshell: bool
    # The operator before it, if that is `&&` or `||`.
    follows: str
    # Commands that `&&`, `||` or `|` join have the same number.
    statement: int

    @property
    def is_sure(self) -> bool:
        """Whether it runs in the script's own shell, whatever came before it."""
        return not (self.is_conditional or self.is_in_subshell or self.follows)


class Script(NamedTuple):
    commands: list[SimpleCommand]
    functions: set[str]


def parse(script: str, budget: Budget) -> Script:
    return _Parser().parse(tokenize(script, budget))


class _Parser:
    def __init__(self) -> None:
        self.script = Script([], set())
        self.words: list[Word] = []
        # What ends each compound command that is open.
        self.closers: list[str] = []
        self.operator = ""
        self.statement = 0
        self.statement_start = 0
        self.is_conditional = False
        self.is_test = False

    def parse(self, tokens: list[Token]) -> Script:
        for token in (*tokens, "\n"):
            if isinstance(token, str):
                self._operator(token)
            elif len(self.words) == 1 and literal(self.words[0]) == "function":
                self._define(token)
            elif self.words or not self._keyword(token):
                self.words.append(token)
        if self.closers or self.operator:
            raise UnreadableError
        return self.script

    def _keyword(self, word: Word) -> bool:
        name = literal(word)
        if name in _CLOSERS:
            self.closers.append(_CLOSERS[name])
            return name not in _HEADS
        if name in _CLOSERS.values():
            self._close(name)
            return True
        self.is_test |= name in _TESTS or name == "!" or isinstance(word[0], Substitution)
        return name in _JOINING_WORDS or name == "!"

    def _close(self, closer: str) -> None:
        if not self.closers or self.closers.pop() != closer:
            raise UnreadableError
        self.operator, self.is_test = "", True

    def _define(self, name: Word) -> None:
        self.script.functions.add(literal(name))
        self.words = []

    def _operator(self, operator: str) -> None:
        if operator == "\n" and self.operator and not self.words:
            return  # the statement goes on in the next line
        if operator == "(" and len(self.words) == 1:
            self._define(self.words[0])
        is_in_pipeline = bool({operator, self.operator} & {"|", "|&"})
        if self.words:
            is_conditional = self.is_conditional or bool(self.closers)
            follows = self.operator if self.operator in ("&&", "||") else ""
            self.script.commands.append(
                SimpleCommand(self.words, is_conditional, is_in_pipeline, follows, self.statement)
            )
        self.words, self.operator = [], ""
        if operator == "(":
            self.closers.append(")")
        elif operator == ")":
            if self.closers[-1:] != ["esac"]:
                self._close(")")
        elif operator in ("&&", "||", "|", "|&"):
            self.operator = operator
            self.is_conditional |= operator == "||" or (operator == "&&" and self.is_test)
        elif not self.closers:
            self._end_statement(is_in_background=operator == "&")

    def _end_statement(self, is_in_background: bool) -> None:
        commands, start = self.script.commands, self.statement_start
        if is_in_background:
            commands[start:] = [command._replace(is_in_subshell=True) for command in commands[start:]]
        self.statement += 1
        self.statement_start = len(commands)
        self.is_conditional = self.is_test = False

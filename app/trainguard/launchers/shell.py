"""One level of `sh -c`: the programs that a script starts, with their arguments and variables."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from trainguard.launchers.programs import HELPERS, SHELLS, Invocation, is_python, never_exits, unwrap
from trainguard.launchers.shell_syntax import Parameter, Part, Script, SimpleCommand, Substitution, Text, Word, literal
from trainguard.launchers.values import ANY_VARIABLES, UNKNOWN, Budget, UnreadableError, Variables, is_known

_EACH_ARGUMENT = (Parameter("@", is_quoted=True),)
_SEPARATOR = re.compile(r"[ \t\n]+")
_PATTERN = re.compile(r"[*?\[]")
# Also a home folder. A lone bracket is the `test` command.
_WRITTEN_PATTERN = re.compile(r"[*?]|(?<![^=:])~|\[(?!\[?$)")
_OPTION = re.compile(r"[-+][A-Za-z]+|--(?:login|noprofile|norc|posix|verbose)")
_ASSIGNMENT = re.compile(r"([A-Za-z_]\w*+)(=|\+=|\[)", re.ASCII)
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_NUMBERED_PARAMETER = re.compile(r"\$\{?[#!]?[0-9]|BASH_ARG|\$\{[@*]:")
_ALL_ARGUMENTS = re.compile(r"\$\{?[@*#]|\b(?:getopts|eval|source)\b|(?<![^\s;&|])\.\s|\bfor\s+\w+\s*(?:;|\n|do\b)")
# They set the variables that they name, in ways that are not followed.
_SETTERS = frozenset({"read", "declare", "typeset", "local", "readonly", "let", "getopts", "mapfile", "readarray"})
_LOOPS = ("for", "select")
# They run unseen code in the shell itself.
_INCLUDERS = frozenset({"source", ".", "eval", "alias", "builtin"})
# Scripts that only choose a Python installation.
_ACTIVATORS = ("/activate", "/conda.sh")
# The shell keeps these up itself.
_SHELL_VARIABLE = re.compile(r"BASH.*|_|(OLD)?PWD|S?RANDOM|SECONDS|LINENO|E?UID|PPID|GROUPS|REPLY|OPT(IND|ARG)|SHLVL")
# Arithmetic, and any `${` but the plain forms. Either may assign, in a redirection or a here-document too.
_UNKNOWN_SYNTAX = re.compile(r"\(\(|\$\[|\$\{(?!#?(?:\w++|[@*])(?:[}%#/]|:?[-?+]))|\}[<>]|[=\]]\(|\]\+?=")
# Beside any program that is named by its path, these leave every variable alone but those that they are seen to set.
_HARMLESS = (HELPERS | SHELLS | {"for", "shift", "nohup", "timeout", "uv"}) - {"[[", "export"}
# The same, with only such arguments.
_HARMLESS_ARGUMENTS = {
    "set": re.compile(r"[-+][aeuvxE]*o?|--|pipefail|errexit|nounset|xtrace"),
    "read": re.compile(r"\w*|-[rd]"),
    "printf": re.compile(r"(?!-v)(?!.*%n).*", re.DOTALL),
    "wait": re.compile(r"[^-]*"),
}
_OPTIONS = frozenset({"errexit", "pipefail"})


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
        if _SHELL_VARIABLE.fullmatch(name):
            return UNKNOWN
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

    def doubt(self) -> None:
        """Something has run that is not known to leave the variables alone."""
        self.exported = self.exported._replace(is_inferred=True)

    def forget(self) -> None:
        """Something has run that is there to set variables."""
        self.exported, self.local, self.arguments, self._unset_behind = ANY_VARIABLES, {}, None, {}

    def _export(self, name: str, value: str | None) -> None:
        self.budget.spend(0, 8 * len(self.exported.values))
        self.exported = self.exported.changed({name: value})

    def text(self, word: Word) -> str:
        """The word as an assignment takes it: in one piece."""
        return "".join(map(self._value, word))

    def fields(self, word: Word) -> list[str]:
        """The arguments that a word becomes."""
        if word == _EACH_ARGUMENT and self.arguments is not None:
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


class ShellCall:
    """`sh -c SCRIPT NAME ARGUMENT...`"""

    def __init__(self, invocation: Invocation, position: int) -> None:
        self.invocation = invocation
        words = invocation.words
        # Of the script, in the container's command and args.
        self.position = (invocation.start or 0) + position
        self.script = words[position] if position < len(words) else None
        self.arguments = words[position + 1 :]
        self.flags = words[1:position]
        # None if the script cannot be read, which may be for lack of a closing quote or keyword.
        self.parsed: Script | None = None
        self.unclosed = ""

    @cached_property
    def lost_arguments(self) -> Sequence[str]:
        """The words after the script that it visibly never reads."""
        script = self.script or ""
        if not self.arguments or not is_known(script) or _NUMBERED_PARAMETER.search(script):
            return ()
        name = self.arguments[0]
        if _ALL_ARGUMENTS.search(script):
            # The first is $0, which "$@" leaves out.
            return [name] if re.match(r"--?\w|.*\.py$", name) else ()
        is_placeholder = name in ("", "-", "--", "_", self.invocation.words[0], *SHELLS)
        return [word for word in self.arguments[is_placeholder:] if word.strip()]


def shell_call(invocation: Invocation) -> ShellCall | None:
    if invocation.program not in SHELLS:
        return None
    words, position, has_script = invocation.words, 1, False
    while position < len(words) and _OPTION.fullmatch(option := words[position]):
        is_short = not option.startswith("--")
        has_script |= is_short and "c" in option
        position += 1 + is_short * option.lower().count("o")
    position += position < len(words) and words[position] in ("-", "--")
    is_unknown_option = position < len(words) and words[position].startswith("--")
    return ShellCall(invocation, position) if has_script and not is_unknown_option else None


def run(call: ShellCall, script: Script, budget: Budget) -> list[Invocation]:
    outer = call.invocation
    variables = ShellVariables(outer.variables, call.arguments or outer.words[:1], outer.program != "zsh", budget)
    shell = _Shell(script, variables, _with_options(frozenset(), call.flags))
    is_bash = outer.program == "bash"
    if is_bash and outer.variables.get("BASH_ENV"):
        shell.include()
    reads_profile = outer.program == "zsh" or any(re.match("-[a-zA-Z]*[li]|--login", flag) for flag in call.flags)
    if reads_profile or (is_bash and outer.variables.may_have("BASH_ENV")) or _UNKNOWN_SYNTAX.search(call.script or ""):
        variables.doubt()
    return list(shell.invocations())


def _with_options(options: frozenset[str], words: Sequence[str]) -> frozenset[str]:
    """Which of _OPTIONS are on after `set` with these words."""
    for before, word in zip(["", *words], words, strict=False):
        if word in _OPTIONS:
            options = options | {word} if before.startswith("-") else options - {word}
        elif re.match("[-+][a-zA-Z]*e", word):
            options = options | {"errexit"} if word.startswith("-") else options - {"errexit"}
    return options


class _Assignment(NamedTuple):
    name: str
    value: Word


def _assignment(word: Word) -> _Assignment | None:
    first = word[0]
    if not isinstance(first, Text) or first.is_quoted or not (match := _ASSIGNMENT.match(first.text)):
        return None
    rest = first.text[match.end() :] if match[2] == "=" else UNKNOWN
    return _Assignment(match[1], (Text(rest, False), *word[1:]))


class _Shell:
    """A value is proven only while every statement so far is of a form that is known to leave it alone."""

    def __init__(self, script: Script, variables: ShellVariables, options: frozenset[str]) -> None:
        self.script = script
        self.variables = variables
        self.options = options
        # Whether unseen code has run, so that any unknown program may be a function of it.
        self.has_included = False
        # A branch may have ended the script, or may wait for ever.
        self.may_have_stopped = False
        # Whether the rest of this statement is behind `&&`. What it assigns is sure only until its end.
        self.is_guarded = False
        self.provisional: set[str] = set()

    def include(self) -> None:
        self.variables.forget()
        self.has_included, self.options = True, _OPTIONS

    def invocations(self) -> Iterator[Invocation]:
        statement = 0
        for command in self.script.commands:
            self.variables.budget.spend(len(command.words))
            self.variables.unset.clear()
            if command.statement != statement:
                statement, self.is_guarded = command.statement, False
                while self.provisional:
                    self.variables.assign(self.provisional.pop(), UNKNOWN)
            self.is_guarded |= command.before == "&&"
            if invocation := self._run(command):
                yield (program := unwrap(invocation))
                if self._ends_script(command, invocation) or (command.is_sure and never_exits(program)):
                    return

    def _run(self, command: SimpleCommand) -> Invocation | None:
        assignments: list[_Assignment] = []
        for word in command.words:
            if (assignment := _assignment(word)) is None:
                break
            assignments.append(assignment)
        rest = command.words[len(assignments) :]
        if rest and literal(rest[0]) == "export" and not assignments:
            self._export(command, rest[1:])
            return None
        words = [field for word in rest for field in self.variables.fields(word)]
        if not words:
            for name, value in assignments:
                self._assign(command, name, self.variables.text(value))
            return None
        unset = frozenset(self.variables.unset)
        own = self._own_variables(assignments)
        self.variables.budget.spend(0, 8 * len(self.variables.exported.values) if own or words[0] == "env" else 0)
        variables = self.variables.exported.changed(own)
        # If the script goes on after the statement, what comes before `&&` may be a test that only some pods pass.
        last = self.script.commands[-1]
        is_tested = self.is_guarded and (
            command.statement != last.statement or last.is_conditional or last.is_in_background
        )
        is_branch = is_tested and words[0] == "exec" and not command.is_in_subshell
        is_traced = variables.is_inferred and any(isinstance(part, Parameter) for word in rest for part in word)
        is_conditional = command.is_conditional or self.may_have_stopped or is_branch
        if words[0] == "time" and len(words) > 1:
            words = words[1:]
        if words[0] in self.script.functions:
            words = [UNKNOWN]
        invocation = Invocation(
            words, variables, None, is_conditional, is_tested or is_traced, unset, command, self.options
        )
        # Some shells keep what is assigned before these.
        if own and words[0] in (":", "set", "shift", "unset"):
            self.variables.doubt()
        return None if self._run_builtin(command, words) else invocation

    def _own_variables(self, assignments: Sequence[_Assignment]) -> dict[str, str]:
        """Those written before a program. Shells differ on whether one sees another."""
        own: dict[str, str] = {}
        for name, value in assignments:
            sees_another = any(part[0] in own for part in value if not isinstance(part, Text))
            own[name] = UNKNOWN if sees_another else self.variables.text(value)
        return own

    def _assign(self, command: SimpleCommand, name: str, value: str, exports: bool = False) -> None:
        if command.is_conditional or command.is_in_subshell:
            self.variables.unset.clear()
            value = UNKNOWN
        elif self.is_guarded:
            self.provisional.add(name)
        self.variables.assign(name, value, exports)

    def _export(self, command: SimpleCommand, words: Sequence[Word]) -> None:
        # Every word is expanded before any is assigned.
        values: list[tuple[str, str | None, set[str]]] = []
        for word in words:
            self.variables.unset = set()
            name, equals, value = self.variables.text(word).partition("=")
            if not _NAME.fullmatch(name):
                self.variables.forget()
                return
            value = UNKNOWN if has_braces(word) else value
            values.append((name, value if equals else None, self.variables.unset))
        for name, written, unset in values:
            self.variables.unset = unset
            current = self.variables.get(name) if written is None else written
            self._assign(command, name, UNKNOWN if current is None else current, exports=True)

    def _run_builtin(self, command: SimpleCommand, words: Sequence[str]) -> bool:
        """Whether the command does nothing but change the shell's own state."""
        program, arguments = words[0], words[1:]
        if program == "unset" and command.is_sure and all(map(_NAME.fullmatch, arguments)):
            for name in arguments:
                self.variables.remove(name)
            return True
        if not _is_harmless(program, arguments):
            self.variables.doubt()
        if program == "set":
            changed = _with_options(self.options, arguments)
            self.options = self.options | changed if command.is_conditional else changed
        if program in (*_SETTERS, *_LOOPS, "unset") or (program == "printf" and arguments[:1] == ["-v"]):
            for argument in arguments[:1] if program in _LOOPS else arguments:
                if argument.startswith(UNKNOWN) and program != "printf":
                    self.variables.forget()
                elif match := _NAME.match(argument):
                    self.variables.assign(match[0], UNKNOWN)
            return True
        if program == "shift" or (program == "set" and _sets_arguments(arguments)):
            self.variables.arguments = None
            return True
        if program in ("source", ".") and arguments and f"/{arguments[0]}".endswith(_ACTIVATORS):
            return True
        if program == "conda" and arguments[:1] == ["activate"]:
            return True
        if program == "alias":
            raise UnreadableError
        if program in _INCLUDERS or (program.startswith(UNKNOWN) and "/" not in program):
            self.include()
        elif program == "export" or (self.has_included and not _is_harmless(program, arguments)):
            self.variables.forget()
        return False

    def _ends_script(self, command: SimpleCommand, invocation: Invocation) -> bool:
        program, arguments = invocation.program, invocation.words[1:]
        leaves = program in ("exit", "return") or (program == "exec" and bool(arguments))
        if leaves and command.is_sure:
            return True
        # A pod that leaves with a failure does not make the job work.
        fails = program == "exit" and (bool(re.fullmatch("[1-9][0-9]?", arguments[0])) if arguments else False)
        fails |= program == "exit" and not arguments and command.before == "||"
        waits = program in ("sshd", "tail", "wait") or (program == "sleep" and not _is_brief(arguments))
        self.may_have_stopped |= (leaves and not fails) or (waits and command.is_conditional)
        return False


def _is_harmless(program: str, arguments: Sequence[str]) -> bool:
    """Any other name may be a builtin, or a function that the image defines."""
    if program in _HARMLESS_ARGUMENTS:
        return all(map(_HARMLESS_ARGUMENTS[program].fullmatch, arguments))
    return program in _HARMLESS or is_python(program) or ("/" in program and is_known(program))


def _sets_arguments(arguments: Sequence[str]) -> bool:
    return any(
        not _OPTION.fullmatch(word) and not before.endswith("o")
        for before, word in zip(["", *arguments], arguments, strict=False)
    )


def _is_brief(sleep_arguments: Sequence[str]) -> bool:
    return bool(re.fullmatch(r"[0-9.]{1,3}s?", "".join(sleep_arguments)))

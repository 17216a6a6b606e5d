"""The grammar of HOA, from https://adl.github.io/hoaf/, and what to say of a text that breaks it."""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, Any

from rmlearn.model.errors import InputError

if TYPE_CHECKING:
    from lark import Lark

# A label is one token, and is parsed when it is needed. Most are repeats, and our staying edges are never needed.
# Most are plain conjunctions too, which are read far faster as one token of LITERALS.
_GRAMMAR = r"""
automaton: "HOA:" _VERSION header "--BODY--" state* "--END--"
header: item*
!item: "States:" COUNT
     | "Start:" STATE
     | "AP:" COUNT STRING*
     | "Alias:" ALIAS formula{operand}
     | "Acceptance:" COUNT formula{recurrence}
     | "rmlearn-legend:" STRING
     | "rmlearn-words:" "finite"
     | OPTIONAL_ITEM (STRING | VALUE)*
state: "State:" [LABEL] STATE [STRING] [marks] edge*
edge: [LABEL] STATE [marks]
marks: "{" SET* "}"

label: "[" formula{operand} "]"
?formula{part}: conjunction{part} ("|" conjunction{part})*
?conjunction{part}: part ("&" part)*
?operand: LITERALS | unit
?unit: PROPOSITION | ALIAS | CONSTANT | "!" unit -> negation | "(" formula{operand} ")" -> formula
?recurrence: CONSTANT | RECURS "(" [NOT] SET ")" | "(" formula{recurrence} ")" -> formula

_VERSION: /v1(\.\d+)?(?![\w.-])/
OPTIONAL_ITEM: /[a-z_][\w.-]*+:/
VALUE: /(?!--)[\w.-]++(?!:)|[^\s\w".:-]/
STRING: /"(?:[^"\\]++|\\.)*+"/s
LABEL: /\[[^][]*+\]/
ALIAS: /@[\w-]+/
CONSTANT: /[tf]\b/
RECURS: "Inf" | "Fin"
NOT: "!"
NUMBER: /(0|[1-9][0-9]{0,17})(?![0-9])/
COUNT: NUMBER
STATE: NUMBER
SET: NUMBER
PROPOSITION: NUMBER
LITERALS.2: /!?/ NUMBER (/ *& *!?/ NUMBER) ~ 0..99
%ignore /\s+/
"""
_IN_WORDS = {
    "_VERSION": "the version v1",
    "OPTIONAL_ITEM": "a header item that we know",
    "VALUE": "a value",
    "STRING": "a string in double quotes",
    "LABEL": "a label in [ ]",
    "ALIAS": "an alias's name, which starts with @",
    "CONSTANT": "t or f",
    "RECURS": "Inf or Fin",
    "COUNT": "a count",
    "STATE": "a state's number",
    "SET": "an acceptance set's number",
    "LITERALS": "a proposition's number",
    "PROPOSITION": "a proposition's number",
}
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]++|\\.)*+("?)|/\*', re.DOTALL)
_COMMENT_MARK = re.compile(r"/\*|\*/")
_WORD = re.compile(r'"[^"]*"?|@?[\w.-]+:?|.?')
MAX_TOKENS = 2_000_000
"""As many as a JSON machine file may have brackets and commas."""
DETERMINISE = "Make it deterministic first, as Spot's `autfilt -D --generic` does"


class Source:
    """It parses the parts of one file. `line` is where an error is to be reported."""

    def __init__(self) -> None:
        self.line, self._tokens = 1, 0

    def tree(self, text: str, rule: str) -> Any:
        """Of a text that starts on the current line, and has no comments."""
        from lark import UnexpectedInput

        parser: Any = _parser().parse_interactive(text, rule)
        first_line, last = self.line, None
        try:
            for last in parser.iter_parse():
                self.line, self._tokens = first_line + last.line - 1, self._tokens + 1
                if self._tokens > MAX_TOKENS:
                    raise InputError(f"there are more than {MAX_TOKENS:,} numbers, names and signs, the limit for HOA")
            return parser.feed_eof(last)
        except UnexpectedInput as error:
            if getattr(error, "token", None) == "":
                raise InputError(f"expected {_in_words(parser.accepts())}, but the file ends. Is it cut off?") from None
            self.line, at = first_line + error.line - 1, error.pos_in_stream or 0
            found = _WORD.findall(text[at : at + 60])[0]
            raise InputError(_fault(found, parser.accepts(), last and last.type)) from None

    def without_comments(self, text: str) -> str:
        """They nest, so no token can match one. Their line breaks are kept."""
        pieces, kept_from, at = [], 0, 0
        while opening := _STRING_OR_COMMENT.search(text, at):
            at, depth = opening.end(), int(opening[0] == "/*")
            while depth and (mark := _COMMENT_MARK.search(text, at)):
                at, depth = mark.end(), depth + (1 if mark[0] == "/*" else -1)
            if depth or opening[1] == "":
                self.line += text.count("\n", 0, opening.start())
                raise InputError(f"the {'comment' if depth else 'string'} is never closed")
            if opening[0] == "/*":
                pieces += [text[kept_from : opening.start()], "\n" * text.count("\n", opening.start(), at) or " "]
                kept_from = at
        return "".join([*pieces, text[kept_from:]])


@cache
def _parser() -> Lark:
    from lark import Lark

    return Lark(_GRAMMAR, parser="lalr", start=["automaton", "label"])


def _fault(found: str, expected: set[str], after: str | None) -> str:
    if found == "&" and after == "STATE":
        return f"the automaton is alternating: it goes to several states at once. {DETERMINISE}"
    if found == "HOA:" and expected == {"$END"}:
        return "a second automaton starts here, but a file holds one task"
    return f"expected {_in_words(expected)}, not {found!r}"


def _in_words(terminals: set[str]) -> str:
    words = {it.name: it.pattern.value for it in _parser().terminals} | _IN_WORDS | {"$END": "nothing after --END--"}
    if "OPTIONAL_ITEM" in terminals:
        return f"{words['OPTIONAL_ITEM']}, or --BODY--"
    return ", or ".join(sorted({words[name] for name in terminals}))


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(string: str) -> str:
    return re.sub(r"(?s)\\(.)", lambda it: "\n" if it[1] == "n" else it[1], string[1:-1])  # Spot writes \n.

"""Users' text in Markdown."""

import re
from collections.abc import Iterable

from lesionlab.core.text import printable

# Also what would start a link of its own. An underscore inside a word means nothing.
_MARKUP = re.compile(
    r"[\\`*\[\]<>&|~$@^{}]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE
)


def literal(text: object) -> str:
    """For the middle of a line. Character references mean the same in every dialect.

    >>> literal("skin_type <b>*")
    'skin_type &#60;b&#62;&#42;'
    """
    return _MARKUP.sub(lambda found: f"&#{ord(found[0])};", printable(text))


def listed(items: Iterable[str]) -> str:
    """
    >>> listed("a"), listed("abc")
    ('a', 'a, b and c')
    """
    *first, last = items
    return f"{', '.join(first)} and {last}" if first else last

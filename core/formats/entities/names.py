"""Checks that a term list's column of names holds names."""

import shlex

from core.common.language import tr
from core.formats.entities.documents import SENTENCE_LIKE
from core.formats.entities.prose import HAN
from core.formats.tables import cells, lists
from core.formats.tables.columns import Table

SNIFFED_ROWS = 1000
# jieba's dictionaries end with a part of speech, and `uniq -c` puts the count first.
COUNTED = (
    r"^(?P<name>\S.*?)\s+(?P<frequency>\d+(?:\.\d+)?)(?:\s+[a-z]{1,4})?$",
    r"^(?P<frequency>\d+)[.、)]?\s+(?P<name>\D.*)$",
)


def check_names(table: Table) -> None:
    """Stop if the names are codes, sentences or lists, unless the reading is clear."""
    if table.rows.empty:
        return
    if table.headers["name"] == "column 1":
        _without_counts(table)
    names, is_chosen = table.rows["name"], "name" in table.chosen
    first = names.head(SNIFFED_ROWS)
    if not is_chosen and first.str.fullmatch(cells.CODE).mean() > 0.8:
        _for_codes(table)
    elif not is_chosen and first.map(lambda name: bool(SENTENCE_LIKE.search(name))).mean() > 0.8:
        advice = tr(
            "If these are documents, add --discover. If they are names, say so: --column {option}.",
            option=shlex.quote(f"name={table.headers['name']}"),
        )
        table.misfit("name", names != "", tr("“{}” is a sentence, and no term's name."), advice)
    opening = table.rows["name"][table.rows["name"].str.startswith(("[", "{"))]
    is_nested = opening.str.match(lists.NESTED) & opening.map(lists.decoded).notna()
    table.reject(is_nested, tr("“{}” is a list or an object, and no term's name."), "name")


def _without_counts(table: Table) -> None:
    """In a word-frequency list with spaces, each line is one cell. Omega 3 is still one name."""
    names = table.rows["name"]
    first = names.head(SNIFFED_ROWS)
    for pattern in COUNTED:
        found = first.str.extract(pattern)["name"].dropna()
        is_telling = len(found) > 2 or found.str.contains(f"[{HAN}]").any()
        if len(found) >= 0.8 * len(first) and found.nunique() > 0.8 * len(found) and is_telling:
            parts = names.str.extract(pattern)
            table.rows["name"] = parts["name"].fillna(names)
            said = tr(
                "Each line is a term and a number, which is not kept: “{line}” is the term “{name}”.",
                line=names[found.index[0]],
                name=found.iloc[0],
            )
            table.reading.assume(said)
            return


def _for_codes(table: Table) -> None:
    def are_words(column: str) -> bool:
        first = table.rows[column].head(SNIFFED_ROWS)
        return bool(((first != "") & ~first.str.fullmatch(cells.CODE)).mean() > 0.8)

    example, other = table.rows["name"].iloc[0], next(filter(are_words, table.extras), None)
    if other is None:
        table.reading.assume(tr("The names look like codes, such as “{name}”.", name=example))
    elif table.headers["name"] == "column 1":
        table.take("name", "code")
        table.take(other, "name")
        table.extras.append("code")
        table.reject(table.rows["name"] == "", tr("the {name} is empty.", name="name"))
    else:
        option = shlex.quote(f"name={table.headers[other]}")
        advice = tr("Say which to read: {options}.", options=f"--column {option}")
        cause = tr("“{}” is a code, and no term's name.")
        table.misfit("name", table.rows["name"] != "", cause, advice)

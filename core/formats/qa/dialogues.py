"""Conversations and Huatuo's lists, as pairs of a question and the answer that it got."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from core.common.files import text_digest
from core.common.language import tr, tr_noop
from core.formats.tables.cells import plain
from core.formats.tables.lists import decoded, written_list
from core.formats.tables.reader import TableFile
from core.formats.tables.tool_exports import Record, Unfolding, Unusable

CONVERSATIONS = tr_noop("Conversations")
TURN_FIELDS = ("conversations", "conversation", "messages", "dialogue", "dialog", "turns", "data")
ASKERS = ("human", "user", "patient", "问", "患者", "病人")
ANSWERERS = ("gpt", "assistant", "bot", "model", "doctor", "答", "医生")
SPOKEN = re.compile(rf"\s*({'|'.join((*ASKERS, *ANSWERERS))})\s*[:：](.*)", re.I | re.S)


def unfolding_of(file: TableFile) -> Unfolding | None:
    """How to make pairs of the file's records, if they are not pairs already."""
    first = next(iter(file.first_records), {})
    for name in TURN_FIELDS:
        if isinstance(decoded(first.get(name, "")), list):
            return Unfolding(CONVERSATIONS, [name], partial(_conversation, name))
    if all(written_list(first.get(name, "")) for name in ("questions", "answers")):
        return Unfolding("Huatuo", ["questions", "answers"], _huatuo)
    if {"instruction", "output"} <= {*file.header}:
        return Unfolding("Alpaca", ["instruction", "input", "output"], _instruction)
    return None


def _conversation(field: str, record: Record) -> Iterator[Record]:
    """Each reply with what was said just before it. A system prompt is neither."""
    pairs, asked = [], list[str]()
    for speaker, text in (part for turn in record.pop(field) for part in _spoken(turn)):
        if speaker in ASKERS:
            asked.append(text)
        elif speaker in ANSWERERS and asked:
            pairs.append(("\n".join(asked), text))
            asked = []
        elif speaker not in (*ANSWERERS, "system"):
            raise ValueError(speaker)
    return _rows(record, pairs)


def _spoken(turn: Any) -> list[tuple[str, str]]:
    text: Any
    if isinstance(turn, str):
        speaker, text = SPOKEN.fullmatch(turn).groups()  # type: ignore[union-attr]
        return [(speaker.lower(), text.strip())]
    if speaker := turn.get("from") or turn.get("role") or turn.get("speaker"):
        text = next((turn[k] for k in ("value", "content", "text", "utterance") if k in turn), None)
        if isinstance(text, list):
            text = "\n".join(part["text"] for part in text)
        return [(plain(speaker), text.strip())]
    return [
        ("user", turn.get("human") or turn.get("user") or turn["input"]),
        ("assistant", turn.get("assistant") or turn["output"]),
    ]


def _huatuo(record: Record) -> Iterator[Record]:
    """`questions` has several wordings of one question."""
    wordings, answers = (_flat(record.pop(name)) for name in ("questions", "answers"))
    return _rows(record, [(question, answer) for question in wordings for answer in answers])


def _instruction(record: Record) -> Iterator[Record]:
    parts = [str(record.pop(name, "")) for name in ("instruction", "input")]
    answer = record.pop("output", "")
    yield record | {"question": "\n".join(filter(None, parts)), "answer": answer}


def _flat(texts: Any) -> list[str]:
    return [texts] if isinstance(texts, str) else [text for each in texts for text in _flat(each)]


def _rows(record: Record, pairs: list[tuple[str, str]]) -> Iterator[Record]:
    """One record's pairs share a group, so that no split divides them."""
    if not pairs:
        raise Unusable(tr("no question in it has an answer"))
    group = text_digest(pairs[0][0])[:16]
    for turn, (question, answer) in enumerate(pairs, 1):
        own = {"id": f"{record['id']}-{turn}"} if "id" in record and len(pairs) > 1 else {}
        yield record | own | {"question": question, "answer": answer, "group": group}

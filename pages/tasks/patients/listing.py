"""The search, the filters and the order that make the list of patients."""

import json
import threading
from dataclasses import dataclass
from typing import Any

import pandas as pd
import streamlit as st
from cachetools import LRUCache

from core.common.errors import UserError
from core.common.language import tr, tr_noop
from core.medst import questions
from core.medst.visits import stored_text
from medrounds.tasks.patients.dataset import PatientDataset
from medrounds.tasks.patients.orders import ORDERS, VARIETY
from pages.ui.text import literal

SPLITS = {
    "": tr_noop("All"),
    "train": tr_noop("Used for training"),
    "dev": tr_noop("Held out for tuning"),
    "test": tr_noop("Held out for scoring"),
}
FILTERS = {"finding": None, "least_visits": 1, "split": "", "lateral": False, "report": False}
UNSET: dict[str, Any] = {"search": "", "order": "", "phrase": None} | FILTERS

# A search may name a patient, which no address may. So the address holds only a key to it.
_CHOICES: LRUCache[str, dict[str, Any]] = LRUCache(10_000)
_LOCK = threading.Lock()


@dataclass(frozen=True)
class Listing:
    """`patients` has `patient`, `visits` and `item`, the image to open or "".

    `order` differs whenever they are ranked anew, and `phrase` is what they are ranked for.
    """

    patients: pd.DataFrame
    order: str = ""
    phrase: str | None = None


def choose(dataset: PatientDataset) -> dict[str, Any]:
    """Draw the controls, and return what is chosen. It outlasts a reload and a visit elsewhere."""
    last = f"patient_list_{dataset.id}"
    key = {name: f"{last}_{name}" for name in UNSET}
    with _LOCK:
        before = _CHOICES.get(f"{dataset.id} {st.query_params.get('list')}")
    for name, value in (before or st.session_state.get(last, UNSET)).items():
        st.session_state.setdefault(key[name], value)
    st.text_input(
        tr("Search patients"),
        placeholder=tr("Search ids and reports"),
        label_visibility="collapsed",
        width=210,
        key=key["search"],
    )
    _filters(dataset, key)
    _order(dataset, key)
    st.session_state[last] = chosen = {name: st.session_state[key[name]] for name in UNSET}
    if chosen == UNSET:
        st.query_params.pop("list", None)
    else:
        handle = dataset.lookup().handle(json.dumps(chosen))
        with _LOCK:
            _CHOICES[f"{dataset.id} {handle}"] = chosen
        if st.query_params.get("list") != handle:
            st.query_params["list"] = handle
    return chosen


def _filters(dataset: PatientDataset, key: dict[str, str]) -> None:
    with st.popover(tr("Filters"), icon=":material/filter_list:"):
        st.selectbox(
            tr("Labelled with"),
            dataset.finding_names(),
            None,
            questions.title,
            key["finding"],
            placeholder=tr("Any finding"),
        )
        st.number_input(tr("At least this many visits"), 1, 1000, key=key["least_visits"])
        st.selectbox(
            tr("Use"), SPLITS, format_func=lambda split: tr(SPLITS[split]), key=key["split"]
        )
        st.checkbox(tr("Has a lateral view"), key=key["lateral"])
        st.checkbox(tr("Has a report"), key=key["report"])


def _order(dataset: PatientDataset, key: dict[str, str]) -> None:
    files, names = dataset.workspace.files, {"": tr_noop("As imported")} | ORDERS
    boxed = [stored_text(files, each) for each in dataset.subjects(questions.BOX)]
    with st.popover(tr("What next"), icon=":material/sort:"):
        st.radio(
            tr("Order the patients by"), names, format_func=lambda x: tr(names[x]), key=key["order"]
        )
        st.selectbox(
            tr("For the finding or phrase"),
            dict.fromkeys([*dataset.finding_names(), *boxed]),
            None,
            questions.title,
            key["phrase"],
            placeholder=tr("Choose one"),
        )
        st.caption(tr("Held-out patients come last, since they teach nothing."))
        # The list must not shift under someone who is working down it.
        st.button(
            tr("Order again, by what is known now"),
            on_click=lambda: st.session_state.pop(f"patient_ranking_{dataset.id}", None),
        )


def listing(dataset: PatientDataset, chosen: dict[str, Any]) -> Listing:
    """The patients that pass the search and filters, in the chosen order. It draws any problem."""
    found = dataset.patients(chosen["search"], **{name: chosen[name] for name in FILTERS})
    order, phrase = chosen["order"], None if chosen["order"] == VARIETY else chosen["phrase"]
    if order and not (phrase or order == VARIETY):
        st.info(tr("Under What next, choose the finding that this order is for."))
    elif order:
        try:
            ranked, stamp = _ranked(dataset, order, phrase)
        except UserError as error:
            st.info(literal(str(error)))
        else:
            found = found.join(ranked, on="patient").sort_values("place", kind="stable")
            return Listing(found.fillna({"item": ""}), stamp, phrase)
    return Listing(found.assign(item=""))


def _ranked(dataset: PatientDataset, order: str, phrase: str | None) -> tuple[pd.DataFrame, str]:
    from medrounds.tasks.patients.what_next import what_next

    key, asked = f"patient_ranking_{dataset.id}", (order, phrase, dataset.revision)
    if st.session_state.get(key, [None])[0] != asked:
        with st.spinner(tr("Looking at the images…")):
            first = what_next(dataset, order, phrase, None).drop_duplicates("patient")
        stamp = dataset.lookup().handle(str((asked, dataset.log_length)))
        st.session_state[key] = asked, first.assign(place=first.index).set_index("patient"), stamp
    return st.session_state[key][1:]

"""What will leave, shown in full before any link or file is made of it."""

import re
from functools import partial
from urllib.parse import urlsplit

import streamlit as st

from core.common.files import text_digest
from core.common.language import tr, trn
from medrounds.settings import Settings
from medrounds.stories import sharing
from medrounds.stories.sharing import Link, ShareableStory
from medrounds.stories.story import Story
from pages.ui import actions
from pages.ui.text import literal
from pages.web.downloads import download

DAYS = (1, 7, 30, sharing.MOST_DAYS)


def show(story: Story) -> None:
    """The preview, the masking options, the download and the story's links."""
    if not (cases := story.cases()):
        st.info(tr("This story has no cases yet. Pin some first."))
        return
    main, side = st.columns([2.7, 1], gap="medium")
    with side, st.container(gap="xsmall"):
        edition = _edition(story, has_images=any(case.thumbnail() for case in cases))
        # Any change to what would leave withdraws the approval.
        is_approved = st.checkbox(
            tr("I have read every case, and it may leave"), key=text_digest(edition.preview)
        )
        _send(edition, is_approved)
        _links(story)
    with main:
        st.caption(
            tr(
                "This is exactly what will leave. Names in free text and in the pixels can escape "
                "masking, so read it all."
            )
        )
        st.iframe(edition.preview, height=570, alt=tr("What will leave"))


def _edition(story: Story, has_images: bool) -> ShareableStory:
    masked = st.checkbox(tr("Mask identifiers, dates and header fields"), True)
    if not masked:
        st.warning(tr("Not masked: this may identify patients"))
    reports = not (has_images and st.checkbox(tr("Leave the reports out")))
    edges = not (has_images and st.checkbox(tr("Black out the top and bottom of images")))
    words = st.text_input(tr("More words to hide, with commas between"), max_chars=2000)
    hide = re.split("[,，、;；]", words)
    return story.edition(masked=masked, hide=hide, reports=reports, edges=edges)


def _send(edition: ShareableStory, is_approved: bool) -> None:
    download(
        tr("Download as one HTML file"),
        f"story-{edition.story.id}.html",
        edition.export,
        disabled=not is_approved,
        width="stretch",
    )
    with st.container(border=True, gap="xsmall"):
        days = st.segmented_control(
            tr("The link expires after"),
            DAYS,
            default=7,
            required=True,
            format_func=lambda days: trn("{count:,} day", "{count:,} days", days),
        )
        takes_answers = st.checkbox(tr("Send its visitors’ answers to Review"), True)

        def create() -> tuple[Link, str]:
            path = edition.link(days, takes_answers=takes_answers)
            return sharing.link_at(edition.story, path), path

        actions.button(
            "present.link",
            tr("Create a read-only link"),
            create,
            about=(edition.story.id, text_digest(edition.preview), days, takes_answers),
            done=tr("Created a link to “{title}”.", title=edition.story.title),
            type="primary",
            icon=":material/link:",
            disabled=not is_approved,
            width="stretch",
        )


def _links(story: Story) -> None:
    new, path = actions.result("present.link") or (None, "")
    for link in sharing.links(story):
        if link == new:
            _address(path)
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            values = {"name": link.author, "time": f"{link.expires_at:%Y-%m-%d %H:%M}"}
            st.caption(
                literal(
                    tr("Link by {name}, until {time} UTC", **values)
                    if link.is_masked
                    else tr("Unmasked link by {name}, until {time} UTC", **values)
                )
            )
            actions.button(
                "present.withdraw",
                tr("Withdraw the link"),
                partial(sharing.revoke, story, link.id),
                about=link,
                shown=True,
                # SQLite may give a withdrawn link's id to the next one.
                now=partial(_is_in_force, story, link),
                done=tr("The link is withdrawn."),
            )


def _is_in_force(story: Story, link: Link) -> bool:
    return link in sharing.links(story)


def _address(path: str) -> None:
    base = urlsplit(Settings().public_url or st.context.url or "")
    st.code(f"{base.scheme}://{base.netloc}{path}", None, wrap_lines=True)
    st.caption(tr("Copy it now: it is not shown again. Anyone who has it can open this story."))
    if base.hostname in ("127.0.0.1", "localhost", "::1"):
        st.caption(tr("This address works on this machine only. To reach others, send the file."))

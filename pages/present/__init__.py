"""The Present page: make a story, put its cases in order, and share it."""

import streamlit as st
from jinja2 import Template

from core.common.language import tr, tr_noop
from medrounds.background.kinds import SampleStory
from medrounds.jobs.states import State
from medrounds.stories import sample
from medrounds.stories.story import LONGEST_TITLE, Stories, Story
from medrounds.workspace import Workspace
from pages.present import arranging, offering, sharing
from pages.present.routes import story_url
from pages.ui import controls, jobs, navigation
from pages.ui.pin import CHOSEN
from pages.web import session

VIEWS = {
    "cases": (tr_noop("Cases in order"), arranging.show),
    "add": (tr_noop("Add cases"), offering.show),
    "share": (tr_noop("Share"), sharing.show),
}
START = Template(
    """<style>
a.start { display: inline-block; padding: 0.5rem 1.2rem; border-radius: 0.4rem; background: #0b6b7a;
  color: #fff; font-weight: 600; text-decoration: none; white-space: nowrap; }
</style><a class="start" href="{{ url }}" target="_self">▶ {{ label }}</a>""",
    autoescape=True,
)


def render() -> None:
    """The chosen story in one of `VIEWS`, or an invitation to make the first one."""
    workspace = session.workspace()
    stories = Stories(workspace)
    known = {story.id: story for story in stories.all()}
    if not known:
        _begin(stories)
        _sample_story(workspace)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        story = known[_choose(known)]
        offered = {"cases": True, "add": story.may_edit(), "share": story.may_share()}
        views = {name: label for name, (label, _) in VIEWS.items() if offered[name]}
        view = controls.choose_view(views) if len(views) > 1 else "cases"
        st.space("stretch")
        if stories.may_create():
            with st.popover(tr("New story"), icon=":material/add:"):
                _new_story(stories)
        masked = _options(story) if story.may_edit() else True
        if story.cases():
            url, label = story_url(story, masked=masked), tr("Start the story")
            st.html(START.render(url=url, label=label), width="content")
    VIEWS[view][1](story)
    _sample_story(workspace)


def _choose(known: dict[int, Story]) -> int:
    asked = st.query_params.get("story", "")
    wishes = [int(asked) if asked.isdecimal() else None, st.session_state.get(CHOSEN), *known]
    st.session_state["story"] = chosen = next(wish for wish in wishes if wish in known)
    st.selectbox(
        tr("Story"),
        known,
        format_func=lambda story_id: known[story_id].title,
        key="story",
        on_change=lambda: st.query_params.update(story=st.session_state["story"]),
        label_visibility="collapsed",
        width=340,
    )
    st.session_state[CHOSEN] = chosen
    if asked != str(chosen):
        st.query_params["story"] = str(chosen)
    return chosen


def _begin(stories: Stories) -> None:
    st.title(tr("Show a clinician what the models do"))
    if not stories.may_create():
        st.info(tr("No story has been shared with you yet."))
        return
    st.write(
        tr(
            "A story is a few patients, pairs or expansions, shown full screen in plain words. "
            "Name one here to choose from typical, failing and best cases, or pin a case from the "
            "Entities, QA or Patients page."
        )
    )
    with st.container(width=480):
        _new_story(stories)


def _new_story(stories: Stories) -> None:
    def create() -> None:
        story = stories.create(st.session_state["new_story"])
        st.query_params.from_dict({"story": str(story.id), "view": "add"})

    with st.form("new_story_form", border=False, clear_on_submit=True):
        st.text_input(tr("Title of the new story"), key="new_story", max_chars=LONGEST_TITLE)
        st.form_submit_button(
            tr("Create the story"), type="primary", on_click=controls.attempt(create)
        )


def _options(story: Story) -> bool:
    """Returns whether to present with identifiers masked."""
    with st.popover(tr("Story options"), icon=":material/tune:"):
        key = f"story_title_{story.id}"
        st.session_state[key] = story.title
        st.text_input(
            tr("Title of the story"),
            key=key,
            max_chars=LONGEST_TITLE,
            on_change=controls.attempt(lambda: story.rename(st.session_state[key])),
        )
        unmasked = st.checkbox(tr("Show identifiers and dates when I present"))
        sure = st.checkbox(tr("I want to delete this story and its links"), key=f"sure_{story.id}")
        st.button(
            tr("Delete the story"), disabled=not sure, on_click=controls.attempt(story.delete)
        )
    return not unmasked


def _sample_story(workspace: Workspace) -> None:
    if not (workspace.is_admin and sample.awaited(workspace)):
        return

    @st.fragment(run_every=2 * controls.REFRESH_SECONDS)
    def watch() -> None:
        if not (samples := sample.awaited(workspace)):
            st.rerun()
        if sample.is_due(workspace):
            st.info(tr("The sample models are trained. The worker makes their story in a moment."))
            latest = SampleStory.latest(workspace)
            if latest:
                jobs.show(latest[1], live=False)
            if not (latest and latest[1].state == State.RUNNING):
                now = controls.attempt(lambda: jobs.start(SampleStory(on_server=True)))
                st.button(tr("Make it now"), on_click=now)
            return
        st.info(
            tr("A finished sample story appears here once the three sample models are trained.")
        )
        for column, dataset in zip(st.columns(len(samples)), samples, strict=True):
            with column:
                st.text(dataset.name)
                if dataset.models.live_number():
                    st.badge(tr("Its model is ready"), color="green", icon=":material/check:")
                elif active := dataset.runs.active():
                    jobs.show(active[-1], live=False)
                else:
                    navigation.link("models", tr("Train its model"), dataset)

    watch()

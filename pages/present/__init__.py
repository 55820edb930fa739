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
from pages.ui import actions, controls, jobs, navigation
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
    key = actions.selector("story")
    st.session_state[key] = chosen = next(wish for wish in wishes if wish in known)
    st.selectbox(
        tr("Story"),
        known,
        format_func=lambda story_id: known[story_id].title,
        key=key,
        on_change=lambda: st.query_params.update(story=st.session_state[key]),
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
    def report(story: Story) -> str:
        st.query_params.from_dict({"story": str(story.id), "view": "add"})
        return tr("Created the story “{title}”.", title=story.title)

    with actions.form("present.create", about=None) as form:
        label = tr("Title of the new story")
        st.text_input(label, max_chars=LONGEST_TITLE, key=form.field("title"))
        form.submit(tr("Create the story"), stories.create, done=report, type="primary")


def _options(story: Story) -> bool:
    """Returns whether to present with identifiers masked."""
    with st.popover(tr("Story options"), icon=":material/tune:"):
        renaming = actions.on_change(
            "present.rename",
            story.rename,
            about=story.id,
            shown=story.title,
            now=lambda: Stories(story.workspace).get(story.id).title,
            done=lambda _: tr("The story is now called “{title}”.", title=story.title),
        )
        st.text_input(tr("Title of the story"), story.title, LONGEST_TITLE, **renaming)
        label = tr("Show identifiers and dates when I present")
        unmasked = st.checkbox(label, key=f"unmasked_{story.id}")
        sure = st.checkbox(tr("I want to delete this story and its links"), key=f"sure_{story.id}")
        actions.button(
            "present.delete",
            tr("Delete the story"),
            story.delete,
            about=story.id,
            shown=story.stamps(),
            now=story.stamps,
            done=tr("Deleted the story “{title}”.", title=story.title),
            disabled=not sure,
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
                actions.button(
                    "present.sample",
                    tr("Make it now"),
                    lambda: jobs.start(SampleStory(on_server=True)),
                    about=None,
                    done=tr("Choosing the cases…"),
                )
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

"""Commands for QA data sets."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.common.scratch import scratch_folder
from medrounds.contract.commands import (
    HERE,
    AsJson,
    Folder,
    Name,
    Opener,
    Overrides,
    as_table,
    new_app,
    overrides,
    show,
)

if TYPE_CHECKING:
    from core.kkbert.explain import Explanation
    from medrounds.tasks.qa.dataset import QADataset

app = new_app()

Text = Annotated[str, typer.Option(metavar="TEXT")]


@app.command()
def explain(
    context: typer.Context,
    name: Name,
    question: Text,
    answer: Text,
    keyword: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="Replaces the extracted keywords.")
    ] = None,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Show what the model is given for a question and an answer, and its score.

    Example: medrounds explain clinic --question 感冒发烧吃什么 --answer 可以多喝点粥
    """
    explained = _open(context, workspace, name).explain(question, answer, keyword)
    show(explained.as_dict(), _describe(explained), as_json)


@app.command()
def ask(
    context: typer.Context,
    name: Name,
    question: Annotated[str, typer.Argument(metavar="QUESTION")],
    top: Annotated[int, typer.Option(metavar="K", min=1, max=500)] = 5,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """List the data set's best answers to any question.

    Example: medrounds ask clinic 高血压能喝酒吗
    """
    rows = _open(context, workspace, name).ask(question, top).round(4).to_dict("records")
    show(rows, "\n".join(f"{row['probability']:.2f}  {row['answer']}" for row in rows), as_json)


@app.command()
def mine(
    context: typer.Context,
    name: Name,
    per_question: Annotated[int, typer.Option(metavar="K", min=1, max=50)] = 2,
    questions: Annotated[int, typer.Option(metavar="N", min=1, help="At most so many.")] = 2000,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Add the model's best other answers of each question as unlabelled pairs, to be judged.

    Example: medrounds mine clinic
    """
    from medrounds.tasks.qa.mining import unmined

    dataset = _open(context, workspace, name)
    added, left = len(dataset.mine(per_question, questions)), len(unmined(dataset))
    text = f"Added {added:,} pairs. Judge them on the QA page, in the queue Confusions."
    more = f" Run it again for the other {left:,} questions." if left else ""
    show({"added": added, "questions_left": left}, text + more, as_json)


@app.command()
def score(
    context: typer.Context, name: Name, workspace: Folder = HERE, as_json: AsJson = False
) -> None:
    """Score the pairs that training left for later, as a worker would. Stopping loses nothing.

    Example: medrounds score clinic
    """
    dataset = _open(context, workspace, name)
    waiting = dataset.backlog()
    dataset.work_off_backlog()
    scored = waiting - dataset.backlog()
    show({"scored": scored}, f"Scored {scored:,} pairs.", as_json)


@app.command("qa-table")
def qa_table(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(metavar="PATH", exists=True, help="As for `import qa`.")],
    size: Annotated[
        int,
        typer.Option(min=0, help="Training and test pairs together: 9000, 54000, or 0 for all."),
    ] = 9000,
    graph: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    aliases: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    dev: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    test: Annotated[Path | None, typer.Option(exists=True, dir_okay=False)] = None,
    profile: Annotated[
        str | None, typer.Option(help="compact (on a CPU) or paper (on a GPU).")
    ] = None,
    runs: Annotated[int, typer.Option(min=1, help="Seeds to average over.")] = 3,
    variant: Annotated[list[str] | None, typer.Option(help="By default all of them.")] = None,
    settings: Overrides = None,
    skip_bad_rows: Annotated[bool, typer.Option("--skip-bad-rows")] = False,
    workspace: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Rerun the KK-BERT paper's table: its variants and keyword extractors, scored and timed.

    Example: medrounds qa-table cMedQA2/ --size 9000 --graph kg.spo --profile paper
    """
    import sys
    from contextlib import redirect_stdout

    from core.formats.qa.reader import read_qa
    from core.formats.reading import Reading
    from medrounds.terminal import progress_bar
    from training.qa.paper_table import paper_table

    options = overrides(settings)
    rows = []
    with (
        progress_bar(None) as report,
        context.obj.workspace_or_scratch(workspace) as opened,
        scratch_folder() as scratch,
        redirect_stdout(sys.stderr),
    ):
        reading = Reading(skip_bad_rows=skip_bad_rows, progress=report)
        imported = reading.run(read_qa, path, graph=graph, aliases=aliases, dev=dev, test=test)
        if "graph" not in imported.tables:
            print("There is no graph, so the variants with knowledge inject nothing.")
        for row in paper_table(
            imported,
            scratch,
            opened.cache,
            size=size or None,
            profile=profile,
            runs=runs,
            variants=variant or [],
            options=options,
            progress=report,
        ):
            print(row)  # A run takes hours, and an interruption must not lose the finished rows.
            rows.append(row)
    show(rows, as_table(rows), as_json)


def _describe(explained: "Explanation") -> str:
    split = len(explained.question)

    def bits(mask: list[int]) -> str:
        digits = "".join(map(str, mask))
        return f"{digits[:split]} {digits[split:]}"

    verdict = "none until a model is trained"
    if explained.probability is not None:
        decision = "match" if explained.match else "no match"
        verdict = (
            f"{explained.probability:.3f}: {decision}, at a threshold of {explained.threshold:.3f}"
        )
    lines = {
        "Question": explained.question,
        "Answer": explained.answer,
        "Triples": "; ".join(map(str, explained.triples)) or "none",
        "Keywords": ", ".join(f"{k} ({origin})" for k, origin in explained.keywords.items())
        or "none",
        "M_Q": bits(explained.question_mask),
        "M_A": bits(explained.answer_mask),
        "M": bits(explained.mask),
        "Segmenter": explained.segmenter,
        "Probability": verdict,
    }
    if explained.meetings:
        met = explained.meetings.table(5).itertuples(index=False)
        lines["Words met"] = "; ".join(f"{q} ↔ {a} {amount:+.2f}" for q, a, amount in met) or "none"
    return "\n".join(f"{name:<12}{value}" for name, value in lines.items())


def _open(context: typer.Context, workspace: Path, name: str) -> "QADataset":
    opener: Opener = context.obj
    return opener.open_dataset(workspace, name, "qa")

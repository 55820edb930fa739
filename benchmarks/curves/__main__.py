"""Draws a task's learning curve for our queue and for random order, and works out the saving.

python -m benchmarks.curves TASK --workspace DIR [--seeds 3]

The points go into docs/curves.json, and the picture of every task into docs/images/curves.png.
Without a task, only the picture is drawn again.
"""

import argparse
import json
from importlib import import_module

import numpy as np
from plotly.subplots import make_subplots

from benchmarks.common import report
from benchmarks.curves.saving import share_needed
from medrounds import Workspace
from tests.support import ROOT, chromium

POINTS, PICTURE = ROOT / "docs/curves.json", ROOT / "docs/images/curves.png"
TASKS = {"patients": "Patients", "qa": "Chinese QA", "entities": "Entities"}
ORDERS = {"queue": ("Our queue", "#0b6e78"), "random": ("Random order", "#8a8f98")}
WIDTH, HEIGHT = 1200, 380


def measure(task, workspace, seeds):
    """`corrections`, and for each order a row of held-out quality for each seed."""
    module, result = import_module(f"benchmarks.curves.{task}"), {}
    for order in ORDERS:
        curves = np.array([module.curve(workspace, order, seed) for seed in range(seeds)])
        result["corrections"] = curves[0, :, 0].astype(int).tolist()
        result[order] = curves[:, :, 1].round(4).tolist()
    return {"measure": module.MEASURE} | result


def draw(results):
    """A panel for each task: the mean over seeds, with bars from the lowest seed to the highest."""
    tasks = [task for task in TASKS if task in results]
    figure = make_subplots(cols=len(tasks), subplot_titles=[TASKS[task] for task in tasks])
    for column, task in enumerate(tasks, 1):
        for order, (name, colour) in ORDERS.items():
            quality = np.array(results[task][order])
            mean = quality.mean(0)
            spread = {"array": quality.max(0) - mean, "arrayminus": mean - quality.min(0)}
            figure.add_scatter(
                x=results[task]["corrections"],
                y=mean,
                error_y=spread | {"thickness": 1, "width": 2},
                name=name,
                line_color=colour,
                showlegend=column == 1,
                row=1,
                col=column,
            )
        title = {"text": results[task]["measure"], "font_size": 11}
        figure.update_yaxes(title=title, tickformat=".0%", col=column)
    figure.update_xaxes(title="Corrections")
    figure.update_layout(template="plotly_white", margin={"t": 40, "r": 10, "b": 10})
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": HEIGHT})
        page.set_content(figure.to_html(config={"staticPlot": True}))
        page.locator(".main-svg").first.wait_for()
        page.screenshot(path=PICTURE)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", nargs="?", choices=TASKS)
    parser.add_argument("--workspace", default=".")
    parser.add_argument("--seeds", type=int, default=3)
    asked = parser.parse_args()
    results = json.loads(POINTS.read_text()) if POINTS.exists() else {}
    if asked.task:
        results[asked.task] = measure(asked.task, Workspace(asked.workspace), asked.seeds)
        POINTS.write_text(json.dumps(results, indent=1) + "\n")
    for task, each in results.items():
        queue, random = (np.mean(each[order], axis=0) for order in ORDERS)
        share = share_needed(each["corrections"], queue, random)
        means = {"queue": queue.round(3).tolist(), "random": random.round(3).tolist()}
        report({"task": task, "share_of_corrections_needed": share} | means)
    draw(results)

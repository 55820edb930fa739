// The column beside the images: one tab, and under it what the map on show is worth.

const muted = (text) => element("p", { className: "muted" }, text);

/** A field that outlives redrawing, so that an answer from the server never takes what is being typed. */
function field(label, onEnter) {
  const input = element("input", { type: "text", placeholder: label, maxLength: 200, "aria-label": label });
  input.onkeydown = (event) => {
    if (event.key !== "Enter" || event.isComposing || !input.value.trim()) return;
    onEnter(input.value.trim());
    input.value = "";
    input.blur();
  };
  return input;
}

class Panels {
  constructor(viewer) {
    const { words } = viewer;
    Object.assign(this, { viewer, words, tab: "report" });
    this.tabs = element("div", { className: "tabs" });
    this.body = element("div", { className: "body" });
    this.card = element("div", { className: "card", "aria-live": "polite" });
    this.phrase = field(words.phrase, (phrase) => viewer.choose({ phrase: viewer.nameOf(phrase) }));
    this.newFinding = field(words.addFinding, (name) => viewer.addFinding(viewer.nameOf(name)));
    this.editor = element("textarea", { rows: 9, "aria-label": words.reportText });
    this.editing = element(
      "div",
      { className: "editing", hidden: true },
      this.editor,
      button(words.save, () => this.saveReport()),
      button(words.cancel, () => this.edit(null)),
    );
    const parts = [this.tabs, this.editing, this.body, this.newFinding, this.phrase, this.card];
    this.node = element("div", { className: "panels" }, parts);
  }

  draw() {
    const { viewer, words } = this;
    const open = (tab) => () => {
      this.tab = tab;
      this.body.scrollTop = 0;
      this.draw();
    };
    redraw(this.tabs, Object.entries(words.tabs).map(([tab, label]) => toggle(label, tab === this.tab, open(tab))));
    this.phrase.hidden = this.tab !== "report" || !viewer.chart;
    this.newFinding.hidden = this.tab !== "findings" || !viewer.chart || !viewer.data.mayLabel;
    const scrolled = this.body.scrollTop;
    redraw(this.body, viewer.chart ? this[this.tab]() : []);
    this.body.scrollTop = scrolled;
    redraw(this.card, this.worth());
  }

  edit(visit) {
    this.edited = visit && visit.leads[0];
    this.editor.value = visit?.report ?? "";
    this.editing.hidden = !visit;
    this.body.hidden = Boolean(visit);
    if (visit) this.editor.focus();
  }

  async saveReport() {
    // The editor stays open, with its text, unless the text has reached the server.
    if (await this.viewer.correctReport(this.edited, this.editor.value)) this.edit(null);
  }

  report() {
    const { viewer, words } = this;
    const { visit, chosen } = viewer;
    const shares = viewer.patch?.shares ?? (viewer.showsWeights ? viewer.answerTo("details")?.wordWeights : null);
    const [least, most] = shares ? [Math.min(...shares), Math.max(...shares)] : [];
    const source = chosen?.query.source?.[0] === visit.report ? chosen.query.source : [null, -1, -1];
    const query = (from, to) => ({ source: [visit.report, Math.min(from, to), Math.max(from, to)] });
    const pieces = visit.words.flatMap(({ before, text, after, term }, at) => {
      const own = query(...(term ?? [at, at]));
      const word = toggle(text, at >= source[1] && at <= source[2], null, { className: term ? "word term" : "word" });
      word.onpointerenter = () => viewer.foresee(own);
      word.onpointerdown = () => (this.dragFrom = at);
      word.onpointerup = () => {
        if (this.dragFrom !== undefined && this.dragFrom !== at) viewer.choose(query(this.dragFrom, at));
        this.dragFrom = undefined;
      };
      word.onclick = (event) => viewer.choose(event.shiftKey && source[0] ? query(source[1], at) : own);
      if (shares && at < shares.length) {
        word.style.background = `rgb(248 149 64 / ${(0.75 * (shares[at] - least)) / (most - least || 1)})`;
        word.title = viewer.patch ? percent(shares[at]) : filled(words.wordWeight, { value: shares[at].toFixed(2) });
      }
      return [before, word, after];
    });
    const names = new Set([...viewer.chart.boxed(visit).map(({ phrase }) => phrase), ...viewer.findingNames()]);
    return [
      pieces.length ? element("div", { className: "report" }, pieces) : muted(words.noReport),
      element(
        "div",
        { className: "actions" },
        viewer.data.mayLabel && button(words.edit, () => this.edit(visit)),
        viewer.overview && toggle(words.weights, viewer.showsWeights, () => viewer.toggleWeights()),
      ),
      element(
        "div",
        { className: "chips" },
        [...names].map((phrase) =>
          toggle(viewer.titleOf(phrase), phrase === chosen?.key || phrase === chosen?.phrase, () => viewer.choose({ phrase }), {
            className: viewer.chart.said(visit, `finding:${phrase}`) === "present" ? "present" : "",
            onpointerenter: () => viewer.foresee({ phrase }),
          }),
        ),
      ),
      visit.credit && element("p", { className: "muted credit" }, visit.credit),
    ];
  }

  findings() {
    const { viewer, words } = this;
    const { visit, chart, overview } = viewer;
    const details = viewer.answerTo("details");
    const prior = viewer.comparablePrior();
    const choices = (question, labels, title) => {
      const said = chart.said(visit, question);
      const disputed = chart.isDisputed(visit, question) && element("b", { className: "warn", title: words.disputed }, "!");
      const options = Object.entries(labels).map(([value, label]) =>
        toggle(label, said === value, () => viewer.answer(question, said === value ? null : value), { disabled: !viewer.data.mayLabel }),
      );
      return element("span", { className: "choices", role: "group", "aria-label": title }, disputed, options);
    };
    const change = (name) => {
      const chances = Object.entries(details?.changes[name] ?? {}).sort((a, b) => b[1] - a[1])[0];
      const guess = chances && filled(words.modelSays, { change: words.changes[chances[0]].toLowerCase(), value: percent(chances[1]) });
      const question = chart.changeQuestion(visit, prior, name);
      return element("div", {}, element("span", { className: "muted" }, guess), choices(question, words.changes, `${words.change}: ${viewer.titleOf(name)}`));
    };
    const rows = viewer.findingNames().map((name) => {
      const scored = overview?.findings.find((finding) => finding.name === name);
      const without = details?.withoutLateral?.[name];
      const presence = { present: words.present, absent: words.absent };
      if (chart.said(visit, `finding:${name}`) === "uncertain") presence.uncertain = words.uncertain;
      return element(
        "div",
        { className: "finding", "data-finding": name },
        element(
          "div",
          {},
          button(viewer.titleOf(name), () => viewer.choose({ phrase: name }), { className: "name" }),
          scored && sparkline(scored.scores, viewer.at),
          scored && element("b", { title: scored.worth }, percent(scored.scores[viewer.at])),
          choices(`finding:${name}`, presence, viewer.titleOf(name)),
        ),
        without !== undefined && element("div", { className: "muted" }, filled(words.noLateralScore, { value: percent(without) })),
        prior && change(name),
      );
    });
    return [
      prior && element("div", { className: "finding" }, element("b", {}, words.overall), change("overall")),
      rows,
      prior && overview?.progression && sentences([overview.progression]),
      overview && muted(words.scoreNote),
    ];
  }

  alignment() {
    const { words } = this;
    const found = this.viewer.answerTo("alignment");
    if (!found?.weights) return [muted(found?.error ?? this.viewer.modelStatus() ?? words.working)];
    const { titles, weights, errors } = found;
    const [left, top, side, bars] = [66, 16, 160, 76];
    const cell = side / titles.length;
    const longest = Math.max(1, ...errors.map(Math.abs));
    const rows = weights.map((row, image) => {
      const y = top + image * cell;
      const cells = row.map((share, report) =>
        shape(
          "rect",
          { x: left + report * cell, y, width: cell - 1, height: cell - 1, "fill-opacity": share, class: image === report ? "cell own" : "cell" },
          shape("title", {}, `${titles[image]} → ${titles[report]}: ${percent(share)}`),
        ),
      );
      const labelled = cell > 9 || image % Math.ceil(10 / cell) === 0;
      const length = (Math.abs(errors[image]) / longest) * (bars - 34);
      return [
        ...cells,
        ...(cell > 26 ? row.map((share, report) => shape("text", { x: left + (report + 0.5) * cell, y: y + cell / 2 + 3, class: share > 0.6 ? "on-dark" : "", "text-anchor": "middle" }, percent(share))) : []),
        labelled && shape("text", { x: left - 4, y: y + cell / 2 + 3, "text-anchor": "end" }, titles[image]),
        shape("rect", { x: left + side + 8, y: y + cell / 4, width: length + 1, height: cell / 2, class: "error" }),
        labelled && shape("text", { x: left + side + 12 + length, y: y + cell / 2 + 3 }, Math.abs(errors[image]).toFixed(2)),
      ];
    });
    const heading = (x, text, anchor) => shape("text", { x, y: 10, "text-anchor": anchor }, text);
    const mean = errors.reduce((sum, error) => sum + Math.abs(error), 0) / errors.length;
    return [
      element("b", {}, words.alignmentTitle),
      shape(
        "svg",
        { viewBox: `0 0 ${left + side + bars} ${top + side}`, class: "alignment", role: "img", "aria-label": words.alignmentTitle },
        heading(left - 4, `${words.images} ↓`, "end"),
        heading(left + side / 2, `${words.reports} →`, "middle"),
        heading(left + side + 8, words.cycle, "start"),
        rows.flat(),
      ),
      element("p", {}, filled(words.meanError, { value: mean.toFixed(2) }), " ", found.worth),
      muted(words.alignmentNote),
      found.fromLabels && muted(words.fromLabels),
    ];
  }

  similar() {
    const { viewer, words } = this;
    const found = viewer.answerTo("similar");
    if (!found?.visits) return [muted(found?.error ?? viewer.modelStatus() ?? words.working)];
    const said = (each) => each.findings.map((name) => viewer.titleOf(name)).join(", ");
    const tiles = found.visits.map((each) =>
      element(
        "button",
        { onclick: () => viewer.open(each.patient, each.image), title: said(each) },
        element("img", { src: each.thumbnail, alt: "" }),
        element("span", {}, `${each.cosine.toFixed(2)} · ${each.name}`),
        element("span", { className: "muted" }, said(each)),
      ),
    );
    return [element("div", { className: "similar" }, tiles), muted(tiles.length ? filled(words.similarNote, found) : words.noneSimilar)];
  }

  worth() {
    const { viewer, words } = this;
    const { chosen, patch, map } = viewer;
    const problem = viewer.problem && element("p", { className: "warn", role: "alert" }, viewer.problem);
    const heading = (title) => element("div", { className: "heading" }, element("b", {}, title), button("✕", () => viewer.close(), { "aria-label": words.close }));
    const legend = (low, high) => {
      const bar = element("span", { className: "bar" });
      bar.style.background = heatGradient();
      return element("div", { className: "legend muted" }, low, bar, high);
    };
    if (!viewer.chart) return [problem];
    if (patch) {
      const best = patch.best.map(([word, share]) => `${patch.shares ? word : viewer.titleOf(word)} ${percent(share)}`).join(" · ");
      return [heading(words.patchTitle), element("p", {}, best), muted(words.patchNote)];
    }
    if (viewer.showsWeights) {
      const range = viewer.answerTo("details")?.patchRange;
      return [heading(words.weightsTitle), range && legend(...range), muted(range ? words.weightsNote : words.noReport)];
    }
    if (!chosen) return [problem, muted(viewer.modelStatus() ?? words.clickHint)];
    const check = (label, name) =>
      element("label", {}, element("input", { type: "checkbox", checked: viewer[name], onchange: () => viewer.flip(name) }), label);
    const verdict = viewer.verdict()?.right;
    const hidden = viewer.tested && viewer.answerTo("occlusion");
    const { mayLabel } = viewer.data;
    const phrase = chosen.query.source ? chosen.phrase : viewer.titleOf(chosen.phrase);
    return [
      heading(`“${phrase}”`),
      problem,
      map ? [legend(words.low, viewer.sameScale ? words.highOverall : words.high), ...sentences(map.worth)] : muted(viewer.modelStatus() ?? words.working),
      viewer.tested && (hidden?.worth ? sentences(hidden.worth) : muted(hidden?.error ?? words.working)),
      viewer.drawing && element("p", { className: "good" }, filled(words.drawHint, { phrase })),
      viewer.drawing && muted(words.drawKeys),
      element(
        "div",
        { className: "actions" },
        mayLabel && map && toggle(words.right, verdict === true, () => viewer.judgeMap(true), {}, "1"),
        mayLabel && map && toggle(words.wrong, verdict === false, () => viewer.judgeMap(false), {}, "2"),
        mayLabel && toggle(words.draw, viewer.drawing, () => viewer.flip("drawing"), {}, "B"),
        map && !viewer.tested && button(words.test, () => viewer.flip("tested")),
        mayLabel && viewer.boxedImages().length > 0 && button(words.clearBoxes, () => viewer.clearBoxes()),
      ),
      map &&
        element(
          "div",
          { className: "actions muted" },
          viewer.chart.visits.length > 1 && check(words.sameScale, "sameScale"),
          viewer.overview?.readsLaterals && viewer.chart.hasLaterals && check(words.withoutLateral, "noLateral"),
        ),
    ];
  }
}

function sparkline(scores, current) {
  const point = (at) => [3 + (46 * at) / Math.max(1, scores.length - 1), 15 - 13 * scores[at]];
  const [cx, cy] = point(current);
  const points = scores.map((_, at) => point(at)).join(" ");
  return shape("svg", { width: 52, height: 17, class: "spark" }, shape("polyline", { points }), shape("circle", { cx, cy, r: 2 }));
}

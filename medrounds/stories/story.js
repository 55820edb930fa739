// Turns the sheet into a deck. All the words and cases are in the page already.

const { body } = document;
const slides = [...document.querySelectorAll("main > section")];
const cases = slides.slice(1);
const all = (selector, within = slides[at]) => [...within.querySelectorAll(selector)];
const one = (selector, within = slides[at]) => within.querySelector(selector);
const isAsking = () => slides[at].classList.contains("asking");
const KEYS = {
  arrowright: "next",
  pagedown: "onward",
  " ": "onward",
  enter: "onward",
  arrowleft: "previous",
  pageup: "previous",
  home: "first",
  end: "last",
  m: "map",
  a: "again",
  s: "png",
  p: "print",
  f: "screen",
};
let at = 0;

function show(place) {
  if (at) send(slides[at]);
  at = Math.max(0, Math.min(slides.length - 1, place || 0));
  if (at && !isAsking()) markSeen(slides[at]);
  for (const slide of slides) slide.classList.toggle("shown", slide === slides[at]);
  for (const button of all(".place", body)) button.ariaCurrent = Number(button.dataset.to) === at ? "step" : null;
  history.replaceState(null, "", `#${at}`);
  offerActions();
}

function offerActions() {
  const possible = {
    previous: at > 0,
    next: at < slides.length - 1 || (isAsking() && one(".choices :checked")),
    map: one(".heat") && !isAsking(),
    again: at > 0 && !isAsking(),
    png: at > 0,
    screen: document.fullscreenEnabled,
  };
  for (const [action, isPossible] of Object.entries(possible)) {
    one(`nav [data-action=${action}]`, body).disabled = !isPossible;
  }
  for (const button of all("[data-action=restart]", body)) button.hidden = !cases.some(isBegun);
}

/** The model's order is part of its answer, so suggestions wait in alphabetical order. */
function setAsking(slide, asking) {
  slide.classList.toggle("asking", asking);
  const byName = (a, b) => one("b", a).textContent.localeCompare(one("b", b).textContent);
  one("ol", slide)?.append(...all("ol > li", slide).sort(asking ? byName : (a, b) => a.dataset.rank - b.dataset.rank));
}

/** Read a value that outlasts a reload, or write it. A browser may refuse both. */
function kept(storage, name, value) {
  const key = `medrounds-story:${body.dataset.reader}:${name}`;
  try {
    if (value === undefined) return JSON.parse(window[storage].getItem(key));
    window[storage].setItem(key, JSON.stringify(value));
  } catch {
    return null;
  }
}

// Replies end with the tab. That a case was revealed does not, and holds no text.
const replyKey = (slide) => `${body.dataset.answersTo}:${slide.dataset.case}`;
const keep = (slide) => kept("sessionStorage", replyKey(slide), slide.reply);
const wasSeen = (slide) => slide.isSeen || Boolean(kept("localStorage", slide.dataset.case));
const markSeen = (slide) => {
  slide.isSeen = true;
  kept("localStorage", slide.dataset.case, true);
};
const isEmpty = ({ answers, comment }) => !Object.keys(answers).length && !comment.trim();
const isBegun = (slide) => !isEmpty(slide.reply) || (slide.reply.is_revealed && "asksFirst" in slide.dataset);

/** A new, empty reply. `saved` is the last revision that the server has committed. */
function begin(slide, asking) {
  const id = [...crypto.getRandomValues(new Uint32Array(4))].join("");
  const progress = { revision: 0, saved: 0, is_revealed: !asking, is_blind: !wasSeen(slide) };
  slide.reply = { id, case: slide.dataset.case, answers: {}, comment: "", ...progress };
  draw(slide);
}

/** Ask again. A reply that has not reached the server is not thrown away for that. */
async function beginAgain(slide, asking) {
  const { reply } = slide;
  if (!(await send(slide)) || reply !== slide.reply) return;
  begin(slide, asking);
  keep(slide);
  offerActions();
}

function draw(slide) {
  const { answers, comment, is_revealed, saved } = slide.reply;
  for (const input of all("[type=radio]", slide)) input.checked = answers[input.dataset.place] === input.value;
  for (const yours of all(".yours", slide)) {
    const chosen = one(`[data-place="${yours.dataset.place}"]:checked`, slide);
    one("b", yours).textContent = chosen?.parentElement.textContent ?? "";
    yours.hidden = !(chosen && is_revealed);
  }
  for (const box of all("textarea", slide)) box.value = comment;
  showStatus(slide, saved ? body.dataset.sent : "", false);
  setAsking(slide, !is_revealed);
}

function showStatus(slide, words, isUnsent) {
  for (const status of all("[role=status]", slide)) status.textContent = words;
  one(`.place[data-to="${slides.indexOf(slide)}"]`, body).classList.toggle("unsent", isUnsent);
}

function revise(slide, changes) {
  const { reply } = slide;
  // It may have been printed, or revealed in another tab, since this reply began.
  if (changes.answers) reply.is_blind &&= !wasSeen(slide);
  Object.assign(reply, changes, { revision: reply.revision + 1 });
  keep(slide);
}

function reveal() {
  const slide = slides[at];
  revise(slide, { is_revealed: true });
  markSeen(slide);
  draw(slide);
  send(slide);
}

/** Whether the server has all of the reply. Says "saved" only after the commit. */
async function send(slide) {
  const { reply } = slide;
  const { answersTo, sending, sent, unsent } = body.dataset;
  const revision = reply.revision;
  if (!answersTo || reply.saved === revision || (isEmpty(reply) && !reply.saved)) return true;
  slide.lastSent = revision;
  showStatus(slide, sending, true);
  let cause = "";
  try {
    const content = JSON.stringify({ ...reply, name: one("#name", body)?.value ?? "" });
    // With keepalive, the request outlasts a tab that is being closed.
    const response = await fetch(answersTo, { method: "POST", body: content, keepalive: true });
    if (response.ok) reply.saved = Math.max(reply.saved, revision);
    else if (response.headers.get("content-type")?.startsWith("text/plain")) cause = await response.text();
  } catch {
    // No connection: the status says that it was not sent.
  }
  const isSaved = reply.saved >= revision;
  if (reply === slide.reply && revision === slide.lastSent) {
    keep(slide);
    if (!isSaved) showStatus(slide, `${cause} ${unsent}`, true);
    // A comment that was typed meanwhile goes when its box is left.
    else showStatus(slide, revision === reply.revision ? sent : "", false);
  }
  return isSaved;
}

/** The figure as it stands, whole and at twice its size. An SVG image lets the browser draw it. */
async function savePng() {
  const [figure, name] = [one("figure"), `case-${at}.png`];
  const frame = document.createElement("div");
  frame.className = `story picture-of ${slides[at].className} ${body.classList.contains("no-map") ? "no-map" : ""}`;
  frame.style.cssText = `width: ${figure.offsetWidth + 40}px; font-size: ${getComputedStyle(body).fontSize}`;
  for (const box of all("[type=checkbox]")) box.toggleAttribute("checked", box.checked);
  frame.append(one("h2").cloneNode(true), figure.cloneNode(true));
  body.append(frame);
  const { offsetWidth: width, offsetHeight: height } = frame;
  frame.append(one("style", document).cloneNode(true));
  const content = new XMLSerializer().serializeToString(frame);
  frame.remove();

  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(
    `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">` +
      // Users' text may hold control characters, which XML forbids.
      `<foreignObject width="100%" height="100%">${content.replace(/[^\P{Cc}\n\t]/gu, " ")}</foreignObject></svg>`,
  )}`;
  await image.decode();
  const canvas = Object.assign(document.createElement("canvas"), { width: 2 * width, height: 2 * height });
  canvas.getContext("2d").drawImage(image, 0, 0, 2 * width, 2 * height);
  Object.assign(document.createElement("a"), { href: canvas.toDataURL("image/png"), download: name }).click();
}

const ACTIONS = {
  next: () => (isAsking() && one(".choices :checked") ? reveal() : show(at + 1)),
  previous: () => show(at - 1),
  onward: () => (isAsking() ? reveal() : show(at + 1)),
  first: () => show(0),
  last: () => show(slides.length),
  go: (button) => show(Number(button.dataset.to)),
  reveal,
  send: () => send(slides[at]),
  map: () => body.classList.toggle("no-map"),
  again: () => at > 0 && !isAsking() && beginAgain(slides[at], true),
  restart: () => Promise.all(cases.map((slide) => beginAgain(slide, "asksFirst" in slide.dataset))),
  png: () => at > 0 && savePng(),
  print: () => print(),
  screen: () => (document.fullscreenElement ? document.exitFullscreen() : document.documentElement.requestFullscreen()),
};

function act(action, button) {
  ACTIONS[action](button);
  offerActions();
}

/** A digit answers the first question that is still open. */
function answer(digit) {
  const groups = all(".choices");
  const open = groups.find((group) => !one(":checked", group)) ?? groups.at(-1);
  all("input", open)[digit - 1]?.click();
}

body.addEventListener("click", (event) => {
  const button = event.target.closest("[data-action]");
  if (button) act(button.dataset.action, button);
  // After a click, Enter and the arrows must go on stepping, and not press that control again.
  if (event.detail && event.target.closest("button, .choices, .picture")) {
    setTimeout(() => document.activeElement.matches("button, input") && document.activeElement.blur());
  }
});

body.addEventListener("input", ({ target }) => {
  const slide = target.closest(".case");
  if (target.id === "name") kept("sessionStorage", "name", target.value);
  if (target.matches("textarea")) {
    if (slide.reply.saved === slide.reply.revision) showStatus(slide, "", false);
    revise(slide, { comment: target.value });
  }
  if (target.matches("[type=radio]")) {
    revise(slide, { answers: { ...slide.reply.answers, [target.dataset.place]: target.value } });
    send(slide);
    offerActions();
  }
});
body.addEventListener("focusout", ({ target }) => target.matches("textarea") && send(target.closest(".case")));
for (const moment of ["online", "pagehide", "visibilitychange"]) addEventListener(moment, () => cases.forEach(send));

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("textarea, #name")) {
    const begins = key === "enter" && target.id === "name";
    if (begins || key === "escape") target.blur();
    if (begins) act("next");
    return;
  }
  if (target.matches("button, a") && [" ", "enter"].includes(key)) return;
  if (target.matches("input") && key === " ") return;
  if (target.matches("[type=radio]") && key.startsWith("arrow")) return;
  if (/^[1-9]$/.test(key) && isAsking()) return answer(Number(key));
  if (!KEYS[key]) return;
  event.preventDefault();
  act(KEYS[key]);
});

addEventListener("hashchange", () => show(Number(location.hash.slice(1))));
addEventListener("beforeunload", (event) => one(".unsent", body) && event.preventDefault());
// Paper shows every answer, so its suggestions are in the model's order.
addEventListener("beforeprint", () => {
  const waiting = all(".asking", body);
  cases.forEach(markSeen);
  for (const slide of waiting) setAsking(slide, false);
  const askAgain = () => {
    for (const slide of waiting) setAsking(slide, true);
  };
  addEventListener("afterprint", askAgain, { once: true });
});

for (const box of all("#name", body)) box.value = kept("sessionStorage", "name") ?? "";
for (const slide of cases) {
  slide.reply = kept("sessionStorage", replyKey(slide));
  if (slide.reply) draw(slide);
  else begin(slide, "asksFirst" in slide.dataset);
  send(slide);
}
body.classList.add("deck");
show(Number(location.hash.slice(1)));

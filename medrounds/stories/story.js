// Turns the sheet into a deck. All the words and cases are in the page already.

const { body } = document;
const slides = [...document.querySelectorAll("main > section")];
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
  if (at && !isAsking() && one("textarea")?.value !== slides[at].sentComment) send(slides[at]);
  at = Math.max(0, Math.min(slides.length - 1, place || 0));
  for (const slide of slides) slide.classList.toggle("shown", slide === slides[at]);
  for (const button of all(".place", body)) button.ariaCurrent = Number(button.dataset.to) === at ? "step" : null;
  history.replaceState(null, "", `#${at}`);
  offerActions();
}

function offerActions() {
  const possible = {
    previous: at > 0,
    next: at < slides.length - 1,
    map: one(".heat") && !isAsking(),
    again: at > 0 && !isAsking(),
    png: at > 0,
    screen: document.fullscreenEnabled,
  };
  for (const [action, isPossible] of Object.entries(possible)) {
    one(`nav [data-action=${action}]`, body).disabled = !isPossible;
  }
}

/** The model's order is part of its answer, so suggestions wait in alphabetical order. */
function setAsking(slide, asking) {
  slide.classList.toggle("asking", asking);
  const byName = (a, b) => one("b", a).textContent.localeCompare(one("b", b).textContent);
  one("ol", slide)?.append(...all("ol > li", slide).sort(asking ? byName : (a, b) => a.dataset.rank - b.dataset.rank));
}

function begin(slide, asking) {
  const id = [...crypto.getRandomValues(new Uint32Array(4))].join("");
  slide.reply = { id, case: slide.dataset.case, answers: {} };
  for (const input of all("[type=radio]", slide)) input.checked = false;
  for (const yours of all(".yours", slide)) yours.hidden = true;
  for (const part of all("textarea, [role=status]", slide)) part.value = part.textContent = "";
  slide.sentComment = "";
  setAsking(slide, asking);
}

function reveal() {
  const slide = slides[at];
  for (const input of all(".choices :checked")) {
    slide.reply.answers[input.dataset.place] = input.value;
    const yours = one(`.yours[data-place="${input.dataset.place}"]`);
    one("b", yours).textContent = input.parentElement.textContent;
    yours.hidden = false;
  }
  setAsking(slide, false);
  send(slide);
}

/** Says "saved" only after the commit. Sending again is harmless, since the id stays. */
async function send(slide) {
  if (!body.dataset.answersTo) return;
  const reply = { ...slide.reply, comment: one("textarea", slide).value, name: one("#name", body)?.value ?? "" };
  if (!Object.keys(reply.answers).length && !reply.comment.trim()) return;
  const status = one("[role=status]", slide);
  const mark = (unsent) => one(`.place[data-to="${slides.indexOf(slide)}"]`, body).classList.toggle("unsent", unsent);
  slide.sentComment = reply.comment;
  status.textContent = body.dataset.sending;
  mark(true);
  try {
    const response = await fetch(body.dataset.answersTo, { method: "POST", body: JSON.stringify(reply) });
    const isExplained = response.headers.get("content-type")?.startsWith("text/plain");
    const cause = isExplained ? await response.text() : "";
    status.textContent = response.ok ? body.dataset.sent : `${cause} ${body.dataset.unsent}`;
    mark(!response.ok);
  } catch {
    status.textContent = body.dataset.unsent;
  }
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
  // An answer that was chosen must not be left behind unsent.
  next: () => (isAsking() && one(".choices :checked") ? reveal() : show(at + 1)),
  previous: () => show(at - 1),
  onward: () => (isAsking() ? reveal() : show(at + 1)),
  first: () => show(0),
  last: () => show(slides.length),
  go: (button) => show(Number(button.dataset.to)),
  reveal,
  send: () => send(slides[at]),
  map: () => body.classList.toggle("no-map"),
  again: () => at > 0 && !isAsking() && begin(slides[at], true),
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

addEventListener("keydown", (event) => {
  const { target } = event;
  const key = event.key.toLowerCase();
  if (event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target.matches("textarea, #name")) {
    if (key === "escape") target.blur();
    if (key === "enter" && target.id === "name") act("next");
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
  for (const slide of waiting) setAsking(slide, false);
  const askAgain = () => {
    for (const slide of waiting) setAsking(slide, true);
  };
  addEventListener("afterprint", askAgain, { once: true });
});

for (const slide of slides.slice(1)) begin(slide, "asksFirst" in slide.dataset);
body.classList.add("deck");
show(Number(location.hash.slice(1)));

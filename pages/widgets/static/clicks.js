// Keeps a click from landing on something that the person has not seen yet.

const ACTION = '[class*="st-key-act-"]';
const FOLLOWER = '[class*="st-key-follows-"]';
const PATIENCE_MS = 10000;

const isBehind = () => document.documentElement.hasAttribute("data-behind");
const isDrawing = () => !document.querySelector("[data-testid=stApp][data-test-script-state=notRunning]");

/** A listener for the capture phase. */
export function guardClick(event) {
  const button = event.composedPath().find((node) => node.tagName === "BUTTON");
  if (!button) return;
  const isInWidget = button.getRootNode() !== document;
  const follower = button.closest(FOLLOWER);
  const actsOnce = isInWidget ? !button.hasAttribute("data-repeats") : button.closest(ACTION) || follower;
  // The first click of a double click has already put the next item, or a new button, under the pointer.
  const isRepeat = actsOnce && event.detail > 1;
  const isEarly = follower && isBehind();
  if (!isRepeat && !isEarly) return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (!isRepeat) clickWhenCaughtUp(follower, button.textContent);
}

let waiting;

/** Press the button with this label once the container shows the item under the cursor. */
function clickWhenCaughtUp(follower, label) {
  const name = [...follower.classList].find((each) => each.startsWith("st-key-follows-"));
  const deadline = Date.now() + PATIENCE_MS;
  waiting?.abort();
  waiting = new AbortController();
  const { signal } = waiting;
  // A further key may move the cursor to an item that the click was not meant for.
  addEventListener("keydown", () => waiting.abort(), { capture: true, signal });
  addEventListener("pointerdown", () => waiting.abort(), { capture: true, signal });
  const look = () => {
    if (signal.aborted || Date.now() > deadline) return;
    if (isBehind() || isDrawing()) return setTimeout(look, 30);
    const buttons = document.querySelectorAll(`.${name} button`);
    const same = [...buttons].filter((each) => each.textContent === label && each.checkVisibility());
    if (same.length === 1) same[0].click();
  };
  look();
}

/** A select box keeps the focus after a choice by mouse, and would swallow the labelling keys. */
export function freeKeysAfterChoice({ target }) {
  const box = document.activeElement;
  const isOnPage = box?.closest("[data-testid=stSelectbox]") && !box.closest("[data-testid=stForm], [role=dialog]");
  // Streamlit takes the choice, and closes the list, just after this event.
  if (isOnPage && target.closest?.("[role=option]")) setTimeout(() => box.blur(), 50);
}

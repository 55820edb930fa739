// Streamlit's own controls speak only English, so their words are replaced as they are drawn.

const ATTRIBUTES = ["placeholder", "aria-label", "title", "data-title"];

/** A function that translates a whole phrase of `words`, in which `{value}` stands for any text. */
export function translator(words) {
  const open = Object.keys(words)
    .filter((phrase) => phrase.includes("{value}"))
    .map((phrase) => [phrase, ...phrase.split("{value}")]);
  return (text) => {
    if (Object.hasOwn(words, text)) return words[text];
    const [phrase, start, end] = open.find(([, start, end]) => text.startsWith(start) && text.endsWith(end)) ?? [];
    return phrase ? words[phrase].replace("{value}", () => text.slice(start.length, text.length - end.length)) : text;
  };
}

function translateWithin(place, translate) {
  const nodes = document.createTreeWalker(place, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_ELEMENT);
  for (let node = place; node; node = nodes.nextNode()) {
    const texts = node.attributes ? ATTRIBUTES.map((name) => node.getAttributeNode(name)).filter(Boolean) : [node];
    for (const text of texts) {
      const translated = translate(text.nodeValue);
      if (translated !== text.nodeValue) text.nodeValue = translated;
    }
  }
}

/** Keep the page translated until `signal` is aborted. `places` has the words for each CSS selector. */
export function translateStreamlit(places, signal) {
  const translators = Object.entries(places).map(([selector, words]) => [selector, translator(words)]);
  if (!translators.length) return;
  const translateAll = () => {
    for (const [selector, translate] of translators) {
      for (const place of document.querySelectorAll(selector)) translateWithin(place, translate);
    }
    observer.takeRecords(); // These changes were our own.
  };
  const observer = new MutationObserver(translateAll);
  observer.observe(document.body, { subtree: true, childList: true, characterData: true, attributeFilter: ATTRIBUTES });
  signal.addEventListener("abort", () => observer.disconnect());
  translateAll();
}

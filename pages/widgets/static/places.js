// Moving between pages without loading the app again.

/** Open an address of this app as the Back button would, so that Streamlit keeps its session. */
export function go(address) {
  history.pushState(null, "", address);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** A click listener that has the top bar return to where one was on each of the `pages`. */
export function keepPlaces(event, scope, pages) {
  const link = event.target.closest?.("a[href]");
  if (!link) return;
  const key = (path) => `medrounds-place:${scope}:${path}`;
  if (pages.includes(location.pathname.slice(1))) sessionStorage.setItem(key(location.pathname), location.search);
  const query = sessionStorage.getItem(key(link.pathname));
  const opensTab = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!query || opensTab || link.dataset.testid !== "stTopNavLink") return;
  event.preventDefault();
  event.stopImmediatePropagation();
  if (link.pathname !== location.pathname) go(link.pathname + query);
}

// Which phrase a selection in a document means. Nothing here touches the page.

const IN_WORD = /[\p{Script=Latin}\p{Script=Greek}\p{N}]/u;
const AT_EDGE = /[\s,.;:!?"“”，。；：！？、]/;

/** The text from `start` to `end`, in whole words and without outer marks, and the entities that it overlaps. */
export function selectedPhrase(runs, start, end) {
  const text = runs.map((run) => run.text).join("");
  const cutsWord = (at) => IN_WORD.test(text[at - 1] ?? "") && IN_WORD.test(text[at] ?? "");
  // A number that follows a name is often its dose, which a person leaves out on purpose.
  const beginsNumber = (at) => /\d/.test(text[at]) && !/\d/.test(text[at - 1]);
  let [from, to] = [start, end];
  while (from < to && AT_EDGE.test(text[from])) from += 1;
  while (from < to && AT_EDGE.test(text[to - 1])) to -= 1;
  if (from === to) return { text: "", entities: [] };
  while (cutsWord(from)) from -= 1;
  while (cutsWord(to) && !beginsNumber(to)) to += 1;
  const entities = new Set();
  let at = 0;
  for (const run of runs) {
    if (run.entity && at < to && at + run.text.length > from) entities.add(run.entity);
    at += run.text.length;
  }
  return { text: text.slice(from, to), entities: [...entities] };
}

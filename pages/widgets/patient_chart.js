// One patient as the server sent them, with this browser's newer decisions laid over the labels.

async function fetchJson(url, body, offline) {
  try {
    const post = { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(body) };
    const response = await fetch(url, body ? post : {});
    if (response.status === 401 || response.status >= 500) throw new Error(response.statusText);
    const isJson = response.headers.get("Content-Type")?.includes("json");
    return isJson ? await response.json() : { error: await response.text() };
  } catch {
    return { error: offline, passing: true };
  }
}

class Chart {
  constructor(sent, decisions) {
    Object.assign(this, sent);
    this.hasLaterals = this.visits.some((visit) => visit.images[1]);
    this.apply(decisions);
  }

  apply(decisions) {
    for (const { item, question, value } of decisions) {
      if (this.answers[item]) this.answers[item][question] = value;
    }
  }

  images(visit) {
    return visit.images.filter(Boolean);
  }

  /** People's answers about a visit are logged on its lead image, and hold over imported ones. */
  said(visit, question) {
    return visit.leads.map((item) => this.answers[item][question]).find((value) => value) ?? visit.imported[question] ?? null;
  }

  isDisputed(visit, question) {
    return visit.leads.some((item) => this.disputed[item].includes(question));
  }

  /** The question of how a finding has changed since `prior`. */
  changeQuestion(visit, prior, finding) {
    const questions = prior.tags.map((tag) => `progression:${finding}@${tag}`);
    return questions.find((question) => this.said(visit, question)) ?? questions[0];
  }

  /** `{image, key, phrase, boxes}` for each phrase that has boxes in this visit. */
  boxed(visit) {
    return this.images(visit).flatMap((image) =>
      Object.entries(this.answers[image.item])
        .filter(([question, boxes]) => question.startsWith("box:") && boxes?.length)
        .map(([question, boxes]) => {
          const key = question.slice("box:".length);
          return { image, key, boxes, phrase: Object.hasOwn(this.phrases, key) ? this.phrases[key] : key };
        }),
    );
  }

  findingNames() {
    const questions = [...Object.values(this.answers), ...this.visits.map((visit) => visit.imported)].flatMap(Object.keys);
    return questions.filter((question) => question.startsWith("finding:")).map((question) => question.slice("finding:".length));
  }

  /** The visit before this one in time, or the one beside it where the order is unknown. */
  before(at) {
    const { step } = this.visits[at];
    const earlier = step === null ? -1 : this.visits.findIndex((visit) => visit.step === step - 1);
    return earlier >= 0 ? earlier : null;
  }
}

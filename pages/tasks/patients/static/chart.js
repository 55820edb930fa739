// One patient as the server sent them, with this browser's newer decisions laid over the labels.
// A question is `{kind, subject}`. Only the server knows how one is stored.

export const finding = (name) => ({ kind: "finding", subject: name });

const keyOf = ({ kind, subject }) => JSON.stringify([kind, subject ?? null]);
const find = (answers, question) => answers?.findLast((each) => keyOf(each.question) === keyOf(question));

/** Never changes: `withDecisions` makes a new one. Answers are lists of `{question, value}`. */
export class Chart {
  constructor(sent) {
    Object.assign(this, sent);
    this.hasLaterals = this.visits.some((visit) => visit.images[1]);
  }

  withDecisions(decisions) {
    const [answers, own, drawnBy] = [this.answers, this.own, this.drawnBy].map((each) => ({ ...each }));
    for (const { item, question, value } of decisions.filter((each) => this.holds(each.item))) {
      const others = (list) => list.filter((each) => keyOf(each.question) !== keyOf(question));
      for (const byItem of [answers, own]) byItem[item] = [...others(byItem[item]), { question, value }];
      drawnBy[item] = others(drawnBy[item]);
    }
    return new Chart({ ...this, answers, own, drawnBy });
  }

  holds(item) {
    return Object.hasOwn(this.answers, item);
  }

  /** The answer that is logged on an image, or null. */
  answer(item, question) {
    return (this.holds(item) ? find(this.answers[item], question)?.value : null) ?? null;
  }

  /** This user's own standing answer, or null. */
  ownAnswer(item, question) {
    return find(this.own[item], question)?.value ?? null;
  }

  /** The version whose map a verdict is about: null if there was none, and undefined if it was just given. */
  versionJudged(item, question) {
    return find(this.drawnBy[item], question)?.value;
  }

  /** People's answers about a visit are logged on its lead image, and hold over imported ones. */
  visitAnswer(visit, question) {
    const byPeople = visit.leads.map((item) => this.answer(item, question)).find(Boolean);
    return byPeople ?? find(visit.imported, question)?.value ?? null;
  }

  isDisputed(visit, question) {
    return visit.leads.some((item) => this.disputed[item].some((each) => keyOf(each) === keyOf(question)));
  }

  /** The question of how a finding has changed since `prior`. */
  changeQuestion(visit, prior, name) {
    const questions = prior.tags.map((tag) => ({ kind: "progression", subject: [name, tag] }));
    return questions.find((question) => this.visitAnswer(visit, question)) ?? questions[0];
  }

  /** `{image, key, phrase, boxes}` for each phrase that has boxes in this visit. */
  boxed(visit) {
    return visit.images.filter(Boolean).flatMap((image) =>
      this.answers[image.item]
        .filter(({ question, value }) => question.kind === "box" && value?.length)
        .map(({ question: { subject: key }, value: boxes }) => {
          return { image, key, boxes, phrase: Object.hasOwn(this.phrases, key) ? this.phrases[key] : key };
        }),
    );
  }

  /** The findings that are present or boxed in this visit, and then those that are uncertain. */
  notable(visit) {
    const boxed = new Set(this.boxed(visit).map(({ key }) => key));
    const names = [...new Set([...this.findingNames(), ...boxed])].sort();
    const said = (name) => this.visitAnswer(visit, finding(name)) ?? (boxed.has(name) && "present");
    return ["present", "uncertain"].flatMap((answer) => names.filter((name) => said(name) === answer));
  }

  findingNames() {
    const answers = [...Object.values(this.answers), ...this.visits.map((visit) => visit.imported)].flat();
    return answers.filter(({ question }) => question.kind === "finding").map(({ question }) => question.subject);
  }

  /** The index of the visit just before this one in time, or null. */
  before(at) {
    const { step } = this.visits[at];
    const earlier = step === null ? -1 : this.visits.findIndex((visit) => visit.step === step - 1);
    return earlier >= 0 ? earlier : null;
  }
}

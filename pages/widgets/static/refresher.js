// Shows nothing. It has its fragment drawn again after decisions are saved.

import { outboxFor } from "./outbox.js";
import { Widget } from "./widget.js";

const DELAY_MS = 400;

class Refresher extends Widget {
  constructor(parent, { scope }) {
    super(parent);
    this.listen(outboxFor(scope), "saved", () => {
      this.rerunTimer ??= setTimeout(() => {
        this.rerunTimer = null;
        this.tellPython("saved", Date.now());
      }, DELAY_MS);
    });
  }

  update(data) {
    this.state = { data };
  }
}

export default Refresher.mount();

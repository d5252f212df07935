// Asks the mixer, once or again and again. docs/reference/http-api.md describes the answers.

const TIMEOUT_SECONDS = 10;

/** The mixer has answered, but with an error. The message is its reason. */
export class Refusal extends Error {
  constructor(status, reason) {
    super(reason);
    this.status = status;
  }
}

/** The URL of a route. It is relative, since a proxy may serve the page under a path. */
export function url(route, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  return given.length ? `api/${route}?${new URLSearchParams(given)}` : `api/${route}`;
}

/** The answer of a route. The request is given up if `signal` aborts, or after `timeout` seconds. */
export async function get(route, parameters, signal, timeout = TIMEOUT_SECONDS) {
  signal.throwIfAborted();
  const request = new AbortController();
  const abort = () => request.abort();
  const timer = setTimeout(abort, 1000 * timeout);
  signal.addEventListener("abort", abort);
  try {
    const response = await fetch(url(route, parameters), { signal: request.signal });
    const answer = await response.json();
    if (!response.ok) throw new Refusal(response.status, answer.error);
    return answer;
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", abort);
  }
}

/** As `get`, but null if the mixer knows of no such thing. */
export async function getIfKnown(route, parameters, signal) {
  try {
    return await get(route, parameters, signal);
  } catch (error) {
    if (error.status === 400 || error.status === 404) return null;
    throw error;
  }
}

/**
 * Runs `task(signal)` with a pause between runs, while it is started and the tab is in sight.
 * After each run, `report` is given the error, or null if there was none.
 */
export class Poller {
  isStarted = false;
  #run = new AbortController();
  #timer;

  constructor(seconds, task, report = () => {}) {
    Object.assign(this, { seconds, task, report });
    document.addEventListener("visibilitychange", () => this.#restart());
  }

  /** The first run is at once, even if it was started already. */
  start() {
    this.isStarted = true;
    this.#restart();
  }

  stop() {
    this.isStarted = false;
    this.#restart();
  }

  async #restart() {
    clearTimeout(this.#timer);
    this.#run.abort();
    if (!this.isStarted || document.hidden) return;
    const { signal } = (this.#run = new AbortController());
    const error = await this.task(signal).then(
      () => null,
      (thrown) => thrown,
    );
    if (signal.aborted) return;
    this.#timer = setTimeout(() => this.#restart(), 1000 * this.seconds);
    if (error && !(error instanceof Refusal)) console.warn(error);
    this.report(error);
  }
}

/** What a view says of its own failed request. */
export function complaint(error) {
  if (!error) return "";
  return `This view is not up to date: ${error instanceof Refusal ? error.message : "no answer"}.`;
}

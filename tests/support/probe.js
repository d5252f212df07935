// Runs before the page's own scripts, and gives the browser tests their view of it.

window.probe = (() => {
  const errors = [];
  addEventListener("error", ({ message }) => errors.push(message));
  addEventListener("unhandledrejection", ({ reason }) => errors.push(String(reason)));
  addEventListener("securitypolicyviolation", ({ blockedURI }) => errors.push(blockedURI));
  // A poller warns of whatever its task throws. Only a failed request is expected to.
  console.warn = (error) => /fetch|abort|JSON|network/i.test(error) || errors.push(error.stack);

  // The pollers pause for 3 s or 5 s. These timers are noted, so that they can be run early.
  const pauses = new Map();
  const { setTimeout, clearTimeout, fetch } = window;
  window.setTimeout = (action, ms) => {
    const id = setTimeout(() => (pauses.delete(id), action()), ms);
    if ([3000, 5000, 20000].includes(ms)) pauses.set(id, { action, began: performance.now() });
    return id;
  };
  window.clearTimeout = (id) => (pauses.delete(id), clearTimeout(id));

  function hurry() {
    for (const [id, { action, began }] of [...pauses]) {
      if (performance.now() - began < 250) continue;
      window.clearTimeout(id);
      action();
    }
  }

  const requests = [];
  window.fetch = (url, options) => (requests.push(url), fetch(url, options));

  // What the last painting of the map wrote, and the extent of its last line of each width.
  let [labels, strokes, xs] = [{}, {}, []];
  const pen = CanvasRenderingContext2D.prototype;
  const { clearRect, fillText, beginPath, moveTo, lineTo, stroke } = pen;
  pen.clearRect = function (...box) {
    [labels, strokes] = [{}, {}];
    clearRect.apply(this, box);
  };
  pen.fillText = function (text, x, y) {
    const corner = this.canvas.getBoundingClientRect();
    labels[text] = { x: corner.x + x, y: corner.y + y, width: this.measureText(text).width };
    fillText.call(this, text, x, y);
  };
  for (const [name, original] of Object.entries({ beginPath, moveTo, lineTo, stroke })) {
    pen[name] = function (...values) {
      if (name === "beginPath") xs = [];
      else if (name === "stroke") strokes[this.lineWidth] = Math.max(...xs) - Math.min(...xs);
      else xs.push(values[0]);
      original.apply(this, values);
    };
  }

  /** Of the labels that match, those that have any colour but the sea's along their top edge. */
  function coveredLabels(pattern) {
    const canvas = document.querySelector("canvas");
    const corner = canvas.getBoundingClientRect();
    const sea = getComputedStyle(canvas).getPropertyValue("--sea");
    return Object.keys(labels).filter((text) => {
      const { x, y, width } = labels[text];
      const edge = canvas.getContext("2d").getImageData(x - corner.x, y - corner.y - 7, width, 1);
      const hex = [...edge.data].map((byte) => byte.toString(16).padStart(2, "0")).join("");
      return pattern.test(text) && hex.replaceAll(`${sea.trim().slice(1)}ff`, "") !== "";
    });
  }

  const all = (selector) => [...document.querySelectorAll(selector)];
  const displayed = (selector) => all(selector).filter((each) => each.checkVisibility());

  function textNodes(root) {
    const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
    const nodes = [];
    while (walker.nextNode()) if (walker.currentNode.data.trim()) nodes.push(walker.currentNode);
    return nodes;
  }

  function textOf(element) {
    const nodes = textNodes(element).filter((node) => !node.parentElement.closest("[hidden]"));
    return nodes.map((node) => node.data.trim().replace(/\s+/g, " ")).join(" ");
  }

  function middleOf(element) {
    const { x, y, width, height } = element.getClientRects()[0];
    return [x + width / 2, y + height / 2];
  }

  const isInSight = (element) => element.contains(document.elementFromPoint(...middleOf(element)));

  // The page may shift between the aim and the click. A click that misses is stopped, and noted.
  let aim = null;
  addEventListener(
    "click",
    (event) => {
      if (!aim || aim.isHit) return;
      aim.isHit = aim.element.contains(event.target);
      if (!aim.isHit) (event.preventDefault(), event.stopPropagation());
    },
    true,
  );

  /** Scroll to an element if need be, and give a point at which nothing covers it. */
  function aimAt(selector, phrase) {
    const element = displayed(selector).find((each) => textOf(each).includes(phrase));
    if (!element) return null;
    if (!isInSight(element)) element.scrollIntoView({ block: "center" });
    aim = { element, isHit: false };
    return isInSight(element) ? middleOf(element) : null;
  }

  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);

  function luminance(colour) {
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = channels(colour).map((channel) => linear(channel / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b;
  }

  function backgroundOf(element) {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? backgroundOf(element.parentElement) : colour;
  }

  function isPale(element) {
    const pair = [getComputedStyle(element).color, backgroundOf(element)].map(luminance);
    const isFaded = (each) =>
      each && (getComputedStyle(each).opacity < 1 || isFaded(each.parentElement));
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05) < 4.5 || isFaded(element);
  }

  function flawsOf(node, width) {
    const range = document.createRange();
    range.selectNodeContents(node);
    const lines = [...range.getClientRects()];
    return [
      lines.some(({ left, right }) => left < 0 || right > width + 1) && "overflows",
      lines.length > 2 && node.data.trim().length / lines.length < 6 && "is squeezed",
      isPale(node.parentElement) && "is pale",
    ];
  }

  function flaws(width) {
    const isShown = ({ parentElement }) =>
      parentElement.checkVisibility({ contentVisibilityAuto: true }) &&
      !parentElement.closest(".unseen, svg");
    const found = textNodes(document.body)
      .filter(isShown)
      .flatMap((node) =>
        flawsOf(node, width)
          .filter(Boolean)
          .map((flaw) => `"${node.data}" ${flaw}`),
      );
    const { scrollWidth } = document.documentElement;
    return scrollWidth > width ? [`the page is ${scrollWidth} wide`, ...found] : found;
  }

  return {
    errors,
    requests,
    pauses,
    hurry,
    aimAt,
    coveredLabels,
    hasHit: () => aim.isHit,
    isInSight,
    flaws,
    labels: () => labels,
    strokes: () => strokes,
    texts: (selector) => displayed(selector).map(textOf),
    report: () =>
      [...errors, location.href, Object.keys(labels), document.body.innerText.slice(0, 3000)].join(
        "\n",
      ),
    get overviews() {
      return requests.filter((url) => url === "api/overview").length;
    },
  };
})();

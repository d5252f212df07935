// A canvas for one painting: it turns positions into pixels, and keeps labels from overlapping.

import { mercatorY, near } from "./geography.js";

const TILE_PIXELS = 256;
const CELL_PIXELS = 6;
const FONT = "500 11.5px system-ui, sans-serif";
const LABEL_HEIGHT = 16;
const LABEL_PADDING = 4;

// What a cell may hold. A label never covers another, and covers a symbol only if it must.
const [NOTHING, SYMBOL, LABEL] = [0, 1, 2];

export class Sheet {
  #worldPixels;
  #centreY;
  #style;
  #colours = new Map();
  #columns;
  #taken;
  #labels = [];

  constructor(canvas, map) {
    const [size, ratio] = [map.getSize(), devicePixelRatio];
    const centre = map.containerPointToLatLng(size.divideBy(2));
    this.width = size.x;
    this.height = size.y;
    this.centre = [centre.lat, centre.lng];
    this.bounds = map.getBounds();
    this.#worldPixels = TILE_PIXELS * 2 ** map.getZoom();
    this.pixelsPerDegree = this.#worldPixels / 360;
    this.#centreY = mercatorY(centre.lat);
    this.#style = getComputedStyle(canvas);
    this.#columns = Math.ceil(size.x / CELL_PIXELS) + 1;
    this.#taken = new Uint8Array(this.#columns * (Math.ceil(size.y / CELL_PIXELS) + 1));

    const [width, height] = [Math.round(size.x * ratio), Math.round(size.y * ratio)];
    if (canvas.width !== width || canvas.height !== height) {
      Object.assign(canvas, { width, height });
      Object.assign(canvas.style, { width: `${size.x}px`, height: `${size.y}px` });
    }
    this.pen = canvas.getContext("2d");
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.pen.clearRect(0, 0, size.x, size.y);
    Object.assign(this.pen, { font: FONT, textBaseline: "middle", lineJoin: "round" });
  }

  /** The value of one of the style sheet's colours. */
  colour(name) {
    if (!this.#colours.has(name))
      this.#colours.set(name, this.#style.getPropertyValue(`--${name}`));
    return this.#colours.get(name);
  }

  x(lon) {
    return this.width / 2 + (lon - this.centre[1]) * this.pixelsPerDegree;
  }

  y(lat) {
    return this.height / 2 + (mercatorY(lat) - this.#centreY) * this.#worldPixels;
  }

  /** A position's pixel, on the side of the date line that is nearer to the middle of the view. */
  point(position) {
    return { x: this.x(near(position[1], this.centre[1])), y: this.y(position[0]) };
  }

  contains({ x, y }, margin = 0) {
    return x >= -margin && y >= -margin && x <= this.width + margin && y <= this.height + margin;
  }

  /** Add a line to the pen's path. Each step goes the short way round the world. */
  trace(positions) {
    let lon = this.centre[1];
    for (let index = positions.length - 1; index >= 0; index--) {
      lon = near(positions[index][1], lon);
      const [x, y] = [this.x(lon), this.y(positions[index][0])];
      if (index === positions.length - 1) this.pen.moveTo(x, y);
      else this.pen.lineTo(x, y);
    }
  }

  stroke(colour, width, alpha = 1) {
    Object.assign(this.pen, {
      strokeStyle: this.colour(colour),
      lineWidth: width,
      globalAlpha: alpha,
    });
    this.pen.stroke();
    this.pen.globalAlpha = 1;
  }

  fill(colour, alpha = 1) {
    Object.assign(this.pen, { fillStyle: this.colour(colour), globalAlpha: alpha });
    this.pen.fill();
    this.pen.globalAlpha = 1;
  }

  /** Keep labels out of a box. */
  occupy(x, y, width, height) {
    for (const [start, end] of this.#runs(x, y, width, height)) this.#taken.fill(LABEL, start, end);
  }

  /** Note where a symbol is. Do this before any label asks for room. */
  noteSymbol({ x, y }) {
    for (const [start, end] of this.#runs(x - 5, y - 5, 10, 10))
      this.#taken.fill(SYMBOL, start, end);
  }

  /**
   * Find room for a label beside a point, `gap` pixels off, and say whether there was any.
   * The `sides` are tried in order: 1 is to the right, -1 to the left, and 0 is on the point.
   * A label that `mayCover` may lie over a symbol. One that `isForced` takes its first side within
   * the sheet, whatever is there.
   */
  label(text, { x, y }, style) {
    const { colour, plate, sides = [0], gap = 0, mayCover, isForced } = style;
    const width = this.pen.measureText(text).width + 2 * LABEL_PADDING;
    const top = y - LABEL_HEIGHT / 2;
    const lefts = sides
      .map((side) => x - width / 2 + side * (width / 2 + gap))
      .filter((left) => left >= 0 && left + width <= this.width);
    const covering = (most) => lefts.find((x) => this.#most(x, top, width, LABEL_HEIGHT) <= most);
    let left = covering(NOTHING);
    if (mayCover || isForced) left ??= covering(SYMBOL);
    if (isForced) left ??= lefts[0];
    if (left === undefined || top < 0 || top + LABEL_HEIGHT > this.height) return false;
    this.occupy(left, top, width, LABEL_HEIGHT);
    this.#labels.push({ text, left, top, width, colour, plate });
    return true;
  }

  /** Write the labels, over all that has been drawn. The first that found room is on top. */
  writeLabels() {
    const { pen } = this;
    for (const { text, left, top, width, colour, plate } of this.#labels.reverse()) {
      const start = [left + LABEL_PADDING, top + LABEL_HEIGHT / 2 + 0.5];
      if (plate) {
        pen.fillStyle = this.colour(plate);
        pen.fillRect(left, top, width, LABEL_HEIGHT);
      } else {
        Object.assign(pen, { strokeStyle: this.colour("sea"), lineWidth: 3 });
        pen.strokeText(text, ...start);
      }
      pen.fillStyle = this.colour(colour);
      pen.fillText(text, ...start);
    }
  }

  /** The highest that any cell of a box holds. */
  #most(...box) {
    return Math.max(...this.#runs(...box).map((run) => Math.max(...this.#taken.subarray(...run))));
  }

  /** The cells of a box, as a start and an end for each row. */
  #runs(x, y, width, height) {
    const cell = (pixel, limit) => Math.floor(Math.max(0, Math.min(pixel, limit)) / CELL_PIXELS);
    const [left, right] = [cell(x, this.width), cell(x + width, this.width)];
    const runs = [];
    for (let row = cell(y, this.height); row <= cell(y + height, this.height); row++) {
      runs.push([row * this.#columns + left, row * this.#columns + right + 1]);
    }
    return runs;
  }
}

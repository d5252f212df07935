// The chart: Leaflet does the panning, the zooming and any tiles, and one canvas has all the rest.

import { find, setText, setVisible } from "./dom.js";
import { boundsOf, near } from "./geography.js";
import { paint } from "./paint.js";
import { Sheet } from "./sheet.js";

const CLOSEST_FIT_ZOOM = 12;
const VESSEL_ZOOM = 9;
const REACH_PIXELS = 20;
const CROWD = 500;
const CROWD_PAUSE_MS = 150;

function load(tag, properties) {
  return new Promise((resolve) => {
    const element = Object.assign(document.createElement(tag), properties);
    element.onload = () => resolve(true);
    element.onerror = () => {
      element.remove();
      resolve(false);
    };
    document.head.append(element);
  });
}

let loading = null;

/** Fetch Leaflet, which then is `L`, and say whether that worked. A failure can be tried again. */
export async function loadLeaflet() {
  loading ??= Promise.all([
    load("script", { src: "leaflet/leaflet.js" }),
    load("link", { rel: "stylesheet", href: "leaflet/leaflet.css" }),
  ]);
  const isLoaded = (await loading).every(Boolean);
  if (!isLoaded) loading = null;
  return isLoaded;
}

export class Chart {
  /** Whether it has been moved to anywhere yet. */
  isPlaced = false;
  #map;
  #canvas = document.createElement("canvas");
  #scene = null;
  /** What the last painting put where, as `{x, y, thing}`. */
  #targets = [];
  #hovered = null;
  #tiles = null;
  #hasTile = false;
  #isZooming = false;
  #frame = null;
  #paintedAt = 0;

  /**
   * `onPick` is given the vessel or antenna that was clicked, or an empty object for open water.
   * `onFit` is for the button that fits the traffic, and `onHandled` for any move by the reader.
   */
  constructor({ onPick, onFit, onHandled }) {
    const isAnimated = !matchMedia("(prefers-reduced-motion)").matches;
    const map = (this.#map = L.map("chart", {
      center: [30, 0],
      zoom: 2,
      minZoom: 1,
      maxZoom: 18,
      zoomSnap: 0.25,
      zoomControl: false,
      attributionControl: false,
      trackResize: false,
      zoomAnimation: isAnimated,
      fadeAnimation: isAnimated,
      inertia: isAnimated,
    }));
    this.#canvas.className = "leaflet-zoom-animated";
    map.getPane("overlayPane").append(this.#canvas);
    map.on("move", () => this.#follow());
    map.on("moveend zoom", () => this.#repaint());
    map.on("zoomanim", (event) => this.#stretch(event));
    map.on("zoomend", () => {
      this.#isZooming = false;
      this.#paint();
    });
    map.on("dragstart keydown", onHandled);
    map.on("click", ({ containerPoint }) => onPick(this.#thingAt(containerPoint) ?? {}));
    map.on("mousemove", ({ containerPoint, originalEvent }) => {
      if (!originalEvent.buttons) this.#hover(this.#thingAt(containerPoint));
    });
    map.on("mouseout", () => this.#hover(null));

    new ResizeObserver(() => this.#resize()).observe(map.getContainer());
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#repaint());
    find("#zoom-in").addEventListener("click", () => map.zoomIn());
    find("#zoom-out").addEventListener("click", () => map.zoomOut());
    find("#zoom-all").addEventListener("click", onFit);
    setVisible(find("#chart-buttons"), true);
  }

  /** See `paint` for what a scene has. */
  show(scene) {
    this.#scene = scene;
    this.#repaint();
  }

  /** `tiles` has a `url` and an `attribution`, or is null for the plain grid. */
  setTiles(tiles) {
    setText(find("#attribution"), tiles?.attribution);
    if (tiles?.url === this.#tiles?.url) return;
    this.#tiles?.layer.remove();
    this.#tiles = tiles ? { url: tiles.url, layer: L.tileLayer(tiles.url).addTo(this.#map) } : null;
    // The grid stays until a tile has come, for there may be no way to the tile server.
    this.#hasTile = false;
    this.#tiles?.layer.once("tileload", () => {
      this.#hasTile = true;
      this.#repaint();
    });
  }

  fit(positions) {
    if (!positions.length) return;
    this.#resize();
    const margin = Math.min(48, this.#map.getSize().x / 12);
    const options = { padding: [margin, margin], maxZoom: CLOSEST_FIT_ZOOM, animate: false };
    this.#map.fitBounds(boundsOf(positions), options);
    this.isPlaced = true;
  }

  /** Bring a position well into view, unless it is there already. */
  reveal([lat, lon]) {
    const map = this.#map;
    this.#resize();
    const position = [lat, near(lon, map.getCenter().lng)];
    if (map.getZoom() >= VESSEL_ZOOM - 2 && map.getBounds().pad(-0.1).contains(position)) return;
    map.setView(position, Math.max(map.getZoom(), VESSEL_ZOOM), { animate: false });
    this.isPlaced = true;
  }

  #resize() {
    if (!this.#map.getContainer().clientWidth) return; // Another view is open.
    this.#map.invalidateSize({ animate: false });
    this.#repaint();
  }

  /** The canvas slides with a drag by itself, so a crowded one is not painted for every frame. */
  #follow() {
    const isCrowded = this.#targets.length > CROWD;
    if (!isCrowded || performance.now() - this.#paintedAt > CROWD_PAUSE_MS) this.#repaint();
  }

  #repaint() {
    this.#frame ??= requestAnimationFrame(() => {
      this.#frame = null;
      this.#paint();
    });
  }

  #paint() {
    if (!this.#scene || this.#isZooming) return;
    L.DomUtil.setPosition(this.#canvas, this.#map.containerPointToLayerPoint([0, 0]));
    const sheet = new Sheet(this.#canvas, this.#map);
    const own = { hovered: this.#hovered, hasGrid: !this.#hasTile, controls: this.#controlBoxes() };
    this.#targets = paint(sheet, { ...this.#scene, ...own });
    this.#paintedAt = performance.now();
  }

  #controlBoxes() {
    const frame = this.#map.getContainer().getBoundingClientRect();
    return [...document.querySelectorAll(".over-chart")]
      .map((control) => control.getBoundingClientRect())
      .filter(({ width }) => width)
      .map(({ x, y, width, height }) => [x - frame.x, y - frame.y, width, height]);
  }

  /** While Leaflet animates a zoom, the last painting is stretched to keep step. */
  #stretch({ center, zoom }) {
    const map = this.#map;
    this.#paint();
    this.#isZooming = true;
    const corner = map.project(map.containerPointToLatLng([0, 0]), zoom);
    const fromCentre = corner.subtract(map.project(center, zoom));
    const position = map.containerPointToLayerPoint(fromCentre.add(map.getSize().divideBy(2)));
    L.DomUtil.setTransform(this.#canvas, position, map.getZoomScale(zoom));
  }

  #thingAt(point) {
    let [nearest, least] = [null, REACH_PIXELS];
    for (const { x, y, thing } of this.#targets) {
      const gap = Math.hypot(x - point.x, y - point.y);
      if (gap <= least) [nearest, least] = [thing, gap];
    }
    return nearest;
  }

  #hover(thing) {
    if (thing === this.#hovered) return;
    this.#hovered = thing;
    this.#map.getContainer().classList.toggle("pointing", Boolean(thing));
    this.#repaint();
  }
}

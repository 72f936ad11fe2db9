// The force layout of a memory graph. Nodes keep their places from one update to the next.
import * as d3 from "../vendor/d3.js";
import { shorten, words } from "./format.js";

const LABEL_PIXELS = 11.5;
const MARGIN = 48;
const SETTLING_TICKS = 90;
const COOLING = 0.04; // a tick, so that little movement is left after those
const SHAPES = {
  hot: (r) => `M0,${-1.3 * r}L${1.3 * r},0 0,${1.3 * r} ${-1.3 * r},0Z`,
  cold: (r) => `M${-0.9 * r},${-0.9 * r}h${1.8 * r}v${1.8 * r}h${-1.8 * r}Z`,
  oblivion: (r) => `M${-1.1 * r},${-0.8 * r}H${1.1 * r}L0,${1.2 * r}Z`,
};
const circle = (r) => `M${-r},0a${r},${r} 0 1 0 ${2 * r},0a${r},${r} 0 1 0 ${-2 * r},0`;
const isStill = matchMedia("(prefers-reduced-motion: reduce)").matches;

export class Drawing {
  nodes = [];
  links = [];
  /** Once a person has moved the view, updates leave it where it is. */
  isMoved = false;
  scale = 1;

  constructor(frame, { onMemory, onEntity, canZoom = true }) {
    this.frame = d3.select(frame);
    this.open = (node) => (node.memory ? onMemory(node.memory.id) : onEntity(node.name));
    this.view = this.frame.append("g");
    [this.linkLayer, this.nodeLayer, this.labelLayer] = [0, 1, 2].map(() => this.view.append("g"));
    this.zoom = d3.zoom().scaleExtent([0.1, 6]).on("zoom", (event) => this.#zoomed(event));
    this.frame.call(this.zoom.filter((event) => canZoom && !event.button));
    this.simulation = d3
      .forceSimulation()
      .alphaDecay(COOLING)
      .force("link", d3.forceLink().id(({ id }) => id).distance(({ type }) => (type ? 85 : 36)))
      .force("charge", d3.forceManyBody().strength(({ memory }) => (memory ? -55 : -190)))
      .force("collide", d3.forceCollide(({ memory, radius }) => radius + (memory ? 3 : 13)))
      .on("tick", () => this.#place());
    new ResizeObserver(() => this.#place()).observe(frame);
  }

  /** With `isNewSubject`, the layout starts afresh. */
  show(graph, isNewSubject) {
    if (isNewSubject) Object.assign(this, { nodes: [], links: [], isMoved: false });
    const earlier = new Map(this.nodes.map((node) => [node.id, node]));
    const linkCount = this.links.length;
    this.nodes = nodesOf(graph).map((node) =>
      Object.assign(earlier.get(node.id) ?? { isFresh: earlier.size > 0 }, node),
    );
    this.links = linksOf(graph);
    this.#startBesideNeighbours(earlier);
    // The pull to the middle is weaker along the frame's longer side, so the layout fills it.
    const { width, height } = this.frame.node().getBoundingClientRect();
    const stretch = Math.min(Math.max(width / height || 1, 0.5), 2.6) ** 0.62;
    this.simulation.nodes(this.nodes).force("link").links(this.links);
    this.simulation.force("x", d3.forceX().strength(0.09 / stretch));
    this.simulation.force("y", d3.forceY().strength(0.09 * stretch));
    this.#join();
    const hasGrown = this.nodes.some(({ id }) => !earlier.has(id)) || this.links.length !== linkCount;
    if (!earlier.size) this.simulation.alpha(1).stop().tick(SETTLING_TICKS);
    else if (hasGrown && isStill) this.simulation.alpha(0.1).stop().tick(SETTLING_TICKS);
    else if (hasGrown) this.simulation.alpha(0.06).restart();
    this.#place();
  }

  zoomBy(factor) {
    this.isMoved = true;
    this.zoom.scaleBy(this.frame, factor);
  }

  fit() {
    this.isMoved = false;
    const { width, height } = this.frame.node().getBoundingClientRect();
    if (!this.nodes.length || !width) return;
    const [xs, ys] = ["x", "y"].map((axis) => this.nodes.map((node) => node[axis]));
    const [left, right, top, bottom] = [xs, ys].flatMap((all) => [Math.min(...all), Math.max(...all)]);
    const scale = Math.min((width - 2 * MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top), 1.7);
    const centred = d3.zoomIdentity.translate(width / 2, height / 2).scale(scale);
    this.zoom.transform(this.frame, centred.translate(-(left + right) / 2, -(top + bottom) / 2));
  }

  /** Dim all but a node and its neighbours. Without an id, nothing. */
  highlight(id) {
    const touches = ({ source, target }) => source.id === id || target.id === id;
    const near = new Set(this.links.filter(touches).flatMap(({ source, target }) => [source.id, target.id]));
    this.frame.classed("focused", Boolean(id));
    this.view
      .selectAll(".node, line, text")
      .classed("near", (one) => (one.source ? touches(one) : one.id === id || near.has(one.id)));
  }

  #startBesideNeighbours(earlier) {
    const byId = new Map(this.nodes.map((node) => [node.id, node]));
    for (const { source, target } of this.links) {
      for (const [placed, other] of [[source, target], [target, source]]) {
        if (earlier.has(placed) && byId.get(other).x === undefined) {
          const { x, y } = earlier.get(placed);
          Object.assign(byId.get(other), { x: x + 20 * Math.random(), y: y + 20 * Math.random() });
        }
      }
    }
  }

  #join() {
    this.lines = this.linkLayer.selectAll("line").data(this.links).join("line");
    this.lines.classed("relation", ({ type }) => Boolean(type));
    this.marks = this.nodeLayer
      .selectAll("g")
      .data(this.nodes, ({ id }) => id)
      .join((enter) => enter.append("g").call((g) => g.append("path")).call((g) => g.append("title")))
      .attr("class", ({ memory, isFresh }) => `node ${memory?.layer ?? "entity"} ${isFresh ? "fresh" : ""}`)
      .on("click", (event, node) => this.open(node))
      .on("pointerenter", (event, { id }) => this.highlight(id))
      .on("pointerleave", () => this.highlight())
      .call(d3.drag().on("drag", (event, node) => this.#dragged(event, node)));
    this.marks.select("path").attr("d", ({ memory, radius }) => (SHAPES[memory?.layer] ?? circle)(radius));
    this.marks.select("title").text(({ name }) => name);
    const entities = this.nodes.filter(({ memory }) => !memory).sort((a, b) => b.radius - a.radius);
    this.labels = this.labelLayer.selectAll(".name").data(entities).join("text").attr("class", "name");
    this.labels.text(({ label }) => label);
    const relations = this.links.filter(({ type }) => type);
    this.captions = this.labelLayer.selectAll(".relation").data(relations).join("text");
    this.captions.attr("class", "relation").text(({ type }) => words(type).toLowerCase());
    this.highlight();
  }

  #dragged({ x, y }, node) {
    this.isMoved = true;
    Object.assign(node, { fx: x, fy: y });
    this.simulation.alpha(0.1).restart();
  }

  #zoomed({ transform, sourceEvent }) {
    this.isMoved ||= Boolean(sourceEvent);
    this.scale = transform.k;
    this.view.attr("transform", transform);
    this.#placeLabels();
  }

  #place() {
    if (!this.marks) return;
    this.marks.attr("transform", ({ x, y }) => `translate(${x},${y})`);
    this.lines.attr("x1", ({ source }) => source.x).attr("y1", ({ source }) => source.y);
    this.lines.attr("x2", ({ target }) => target.x).attr("y2", ({ target }) => target.y);
    this.captions.attr("x", ({ source, target }) => (source.x + target.x) / 2);
    this.captions.attr("y", ({ source, target }) => (source.y + target.y) / 2);
    if (this.isMoved) this.#placeLabels();
    else this.fit();
  }

  // Labels keep their size at any zoom. Where two would overlap, the lesser entity's gives way.
  #placeLabels() {
    const size = LABEL_PIXELS / this.scale;
    const taken = [];
    this.labelLayer.attr("font-size", size);
    this.labels?.attr("x", ({ x }) => x).attr("y", ({ y, radius }) => y + radius + size);
    this.labels?.classed("covered", ({ x, y, radius, label }) => {
      const box = { x, y: y + radius, reach: 0.3 * size * label.length };
      const overlaps = (other) =>
        Math.abs(other.x - box.x) < other.reach + box.reach && Math.abs(other.y - box.y) < 1.2 * size;
      const isCovered = taken.some(overlaps);
      if (!isCovered) taken.push(box);
      return isCovered;
    });
  }
}

export const entityId = (id) => `entity ${id}`;

const nodesOf = ({ entities, memories }) => [
  ...entities.map(({ id, name, memory_count }) => ({
    id: entityId(id),
    name,
    label: shorten(name, 24),
    radius: Math.min(3 + 1.7 * Math.sqrt(memory_count), 14),
  })),
  ...memories.map((memory) => ({ id: memory.id, name: memory.excerpt, memory, radius: 2 + 8 * memory.importance })),
];

function linksOf({ entities, memories, relations }) {
  const drawn = new Set([...memories.map(({ id }) => id), ...entities.map(({ id }) => entityId(id))]);
  const links = entities.flatMap(({ id, memory_ids }) =>
    memory_ids.map((target) => ({ source: entityId(id), target })),
  );
  const byPair = new Map();
  for (const { source_entity_id: from, target_entity_id: to, relation_type: type } of relations) {
    byPair.set([from, to].sort().join("\n"), { source: entityId(from), target: entityId(to), type });
  }
  return [...links, ...byPair.values()].filter(({ source, target }) => drawn.has(source) && drawn.has(target));
}

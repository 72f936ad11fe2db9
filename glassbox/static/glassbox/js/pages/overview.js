import { bars, meter, ring, sparkline } from "../charts.js";
import { byId, el, fill } from "../dom.js";
import { Drawing } from "../drawing.js";
import { Feed } from "../feed.js";
import { clock, count, dayAndTime, milliseconds, number, percent, words } from "../format.js";
import { inspect, layerMark } from "../inspector.js";
import { connect, watch } from "../live.js";
import { linkTo } from "../server.js";

const GRAPH_LIMIT = 80;
const RATIOS = {
  recall_rate: "Recalls that found something, in the last 7 days",
  injection_efficiency: "Injected memories that agents reported as used, in the last 7 days",
  storage_efficiency: "Memories that are hot or warm",
  decay_health: "Hot and warm memories that have not faded",
};
const SERIES = { writes: "good", recalls: "brand", other: "faint" };

const onEntity = (entity) => location.assign(linkTo("graph", { user: graphUser, entity }));
const drawing = new Drawing(byId("graph"), { onMemory: inspect, onEntity, canZoom: false });
let range, graph, graphUser, latestUser;

const toneOf = (share) => (share >= 0.8 ? "good" : share >= 0.6 ? "caution" : "bad");
const sum = (values) => values.reduce((total, value) => total + value, 0);

function show(overview, problem) {
  byId("loading").hidden = true;
  byId("problem").textContent = problem;
  if (!overview) return;
  const { stats } = overview;
  const isEmpty = !stats.storage.total_memories;
  const wasHidden = byId("board").hidden;
  byId("welcome").hidden = !isEmpty;
  byId("board").hidden = isEmpty;
  showHealth(stats);
  showStored(stats.storage, overview.users);
  showLatency(overview.latency);
  showActivity(overview);
  showWaiting("reviews", overview.reviews_due ?? 0, "caution");
  showWaiting("disputes", stats.unresolved_contradictions, "caution");
  showWaiting("jobs", overview.failed_jobs, "bad");
  latestUser = overview.latest_user ?? "";
  if (wasHidden || !graph?.memories.length) showGraph();
}

function showHealth({ grade, health_score, ratios }) {
  const share = health_score / 100;
  byId("grade").className = `grade ${toneOf(share)}`;
  fill(byId("grade"), ring(share), el("b", grade), el("span.quiet", `Health ${Math.floor(health_score)}`));
  fill(
    byId("ratios"),
    Object.entries(RATIOS).map(([name, title]) =>
      el("div", { title }, el("dt", words(name)), el("dd", percent(ratios[name]), meter([ratios[name], toneOf(ratios[name])]))),
    ),
  );
}

function showStored({ total_memories: total, by_layer }, users) {
  const layers = Object.entries(by_layer).filter(([, amount]) => amount);
  fill(
    byId("stored"),
    el("p.figure", number(total), users > 0 && el("span.quiet", `of ${count(users, "user")}`)),
    meter(...layers.map(([layer, amount]) => [amount / total, layer])),
    el("ul.legend", layers.map(([layer, amount]) => el("li", layerMark(layer), words(layer), el("b", number(amount))))),
  );
}

function showLatency(latency) {
  if (!latency) return fill(byId("latency"), el("p.figure", "–"), el("p.quiet", "No recalls lately."));
  const title = `The median and the 95th percentile of the latest ${count(latency.latest.length, "recall")}`;
  fill(
    byId("latency"),
    el("p.figure.clip", { title }, milliseconds(latency.median), el("span.quiet", `p95 ${number(latency.p95)} ms`)),
    sparkline(latency.latest.slice(-50), "The time that each of the latest recalls took"),
  );
}

function showActivity(overview) {
  const { activity, counted_from } = overview;
  const names = Object.keys(activity);
  const isBusy = (name) => Object.values(activity[name].counts).some((counts) => sum(counts));
  range ??= names.find(isBusy) ?? names[0];
  const choose = (name) => {
    range = name;
    showActivity(overview);
  };
  // The buttons are made once and keep their focus, but must always choose from the newest data.
  fill(byId("ranges"), names.map((name) => el("button", { "aria-pressed": name === range }, name)));
  byId("ranges").onclick = ({ target }) => target.matches("button") && choose(target.textContent);

  const { start, seconds, counts } = activity[range];
  const series = Object.entries(SERIES).map(([name, tone]) => ({ name, tone, counts: counts[name] }));
  const most = Math.max(...counts.writes.map((_, at) => sum(series.map((one) => one.counts[at]))));
  const timeOf = (at) => (seconds > 60 ? dayAndTime : clock)(1000 * (start + at * seconds));
  const isPartial = counted_from && new Date(counted_from) > 1000 * start;
  const note = isPartial ? `Counted only since ${dayAndTime(counted_from)}` : `Tallest bar: ${count(most, "event")}`;
  fill(
    byId("activity"),
    bars(series, most, `Events in the last ${range}`, timeOf),
    el("div.axis", el("span", `${range} ago`), el("span", note), el("span", "now")),
  );
  fill(
    byId("activity-totals"),
    series.map(({ name, tone, counts }) => el("li", el(`span.swatch.${tone}`), words(name), el("b", number(sum(counts))))),
  );
}

function showWaiting(id, amount, tone) {
  byId(id).className = `tag ${amount ? tone : ""}`;
  byId(id).textContent = number(amount);
}

function followGraph(user) {
  [graphUser, graph] = [user, null];
  byId("explore").href = linkTo("graph", { user });
  watch("graph", { user_id: user, limit: GRAPH_LIMIT }, (arrived) => {
    graph = arrived;
    // The figures of a large tenant take longer, and meanwhile the graph can be laid out.
    if (!byId("loading").hidden && graph?.memories.length) {
      byId("loading").hidden = true;
      byId("board").hidden = false;
    }
    showGraph();
  });
}

function showGraph() {
  if (!graph || byId("board").hidden) return; // The layout needs the frame's size.
  byId("graph-user").textContent = (graphUser || "shared space") + (graph.truncated ? " · a bounded neighbourhood" : "");
  drawing.show(graph);
  if (!graph.memories.length && latestUser !== graphUser) followGraph(latestUser);
}

// The page names its latest user, so the graph loads beside the figures and not after them.
followGraph(byId("users").options[0]?.value ?? "");
watch("overview", {}, show);
connect(new Feed(byId("lines"), { groups: ["write", "dynamics", "review", "erasure"], most: 20 }));

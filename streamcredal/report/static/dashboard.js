// Users' text reaches the page only through textContent, and never reaches Plotly, which reads markup.
"use strict";

const BLUE = "#1f68b0", GREY = "#8b98a5", GREEN = "#1e8449", RED = "#a32014";
const byId = (id) => document.getElementById(id);
const orDash = (format) => (value) => (value === null ? "–" : format(value));
const percent = orDash((value) => `${(100 * value).toFixed(1)}%`);
const decimal = orDash((value) => value.toFixed(2));
const whole = orDash((value) => Math.round(value).toLocaleString("en"));

const TILES = [
  ["mean_set_size", "Classes in an answer", decimal],
  ["determinacy", "Single answers", percent],
  ["single_accuracy", "Single and right", percent],
  ["set_accuracy", "Several, one right", percent],
  ["coverage", "Coverage", percent],
  ["u65", "Utility (u65)", decimal],
];

function element(tag, content, className = "") {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...[content].flat());
  return node;
}

function fillTable(id, header, rows, highlighted = () => false) {
  const row = (cells, tag, className) => element("tr", cells.map((c) => element(tag, c)), className);
  const body = rows.map((cells) => row(cells, "td", highlighted(cells[0]) ? "alerting" : ""));
  byId(id).replaceChildren(...(rows.length ? [row(header, "th"), ...body] : [row(["None."], "td")]));
}

function plot(id, traces, xaxis, yaxis, shapes = []) {
  const axis = { ticklabelstandoff: 4, gridcolor: "#edf0f3", zeroline: false, fixedrange: true, automargin: true };
  const layout = {
    margin: { l: 40, r: 10, t: 10, b: 30 },
    font: { family: "system-ui, sans-serif" },
    legend: { orientation: "h", y: 1.02, yanchor: "bottom" },
    hovermode: "x unified",
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, ...yaxis },
    shapes,
  };
  Plotly.react(id, traces, layout, { displayModeBar: false, responsive: true });
}

function drawCharts({ history, alerts, sizes, feed }) {
  const line = (x, key, name, color) => ({ x, y: history.map((p) => p[key]), name, mode: "lines", line: { color } });
  const sizeLines = (x) => [line(x, "since_start", "since the start", GREY), line(x, "set_size", "recent", BLUE)];
  const records = history.map((point) => point.records);
  const marks = alerts.map(({ record }) => (
    { type: "line", x0: record, x1: record, y0: 0, y1: 1, yref: "paper", line: { color: RED, width: 1, dash: "dot" } }
  ));
  const recordAxis = { title: { text: "records" }, tickformat: ",d" };
  // Logarithmic, so that a move from 1.2 to 1.1 still shows after a start at many classes.
  const ticks = [1, 1.2, 1.5, 2, 3, 5, 10, 20, 50, 100, 200, 500, 1000];
  const top = Math.log10(Math.max(2, ...history.map((point) => point.set_size)));
  const sizeAxis = { type: "log", tickvals: ticks, range: [-0.03 * top, 1.05 * top], hoverformat: ".2f" };
  const shareAxis = { tickformat: ".0%", hoverformat: ".1%", rangemode: "tozero" };
  plot("by-record", sizeLines(records), recordAxis, sizeAxis, marks);
  if (feed) plot("by-time", sizeLines(history.map((p) => new Date(1000 * p.time))), { type: "date" }, sizeAxis);
  const quality = [line(records, "determinacy", "single answers", BLUE), line(records, "coverage", "coverage", GREEN)];
  plot("quality", quality, recordAxis, shareAxis, marks);
  const bars = (column, name, color) => (
    { type: "bar", x: sizes.map((s) => s[0]), y: sizes.map((s) => s[column]), name, marker: { color } }
  );
  const sizeBars = [bars(2, "since the start", GREY), bars(1, "recent", BLUE)];
  plot("sizes", sizeBars, { title: { text: "classes in the answer" }, type: "category" }, shareAxis);
}

function showAlerts({ alerts, problems }) {
  const active = alerts.filter((alert) => alert.active);
  byId("alerts").hidden = !alerts.length;
  byId("alerts").className = active.length ? "active" : "";
  byId("alerts-title").textContent = active.length ? `Active alerts: ${active.length}` : "Earlier alerts, now over";
  const present = Object.keys(problems).filter((kind) => active.some((alert) => alert.kind === kind));
  byId("advice").replaceChildren(...present.map((kind) => element("p", problems[kind].advice, "hint")));
  byId("alert-list").replaceChildren(...alerts.map(({ text, record, active }) =>
    element("li", `${text} (record ${whole(record)}${active ? "" : ", over"})`, active ? "" : "over")));
}

function showClasses({ total, recent }) {
  const recentRows = new Map(recent.by_class.map((row) => [row.class, row]));
  const absent = { scored: 0, coverage: null, single_sensitivity: null };
  const rows = total.by_class.map((row) => {
    const lately = recentRows.get(row.class) ?? absent;
    const cell = (key, format) => [format(row[key]), element("span", `recent ${format(lately[key])}`, "hint")];
    return [String(row.class), cell("scored", whole), cell("coverage", percent), cell("single_sensitivity", percent)];
  });
  fillTable("classes", ["class", "labelled", "coverage", "sensitivity"], rows);
  byId("majority").textContent = total.majority_accuracy === null ? "" :
    `Classes listed: ${whole(rows.length)}. The commonest is “${total.majority_class}”. ` +
    `Always naming it would be right for ${percent(total.majority_accuracy)} of records.`;
}

function duration(seconds) {
  if (seconds < 120) return `${whole(seconds)} s`;
  return seconds < 7200 ? `${whole(seconds / 60)} min` : `${whole(seconds / 3600)} h`;
}

function showStatus(state, text) {
  Object.assign(byId("status"), { hidden: false, className: state, textContent: text });
  document.body.className = state === "lost" || state === "unreachable" ? "stale" : "";
}

function showFeed(figures) {
  const { state, trouble, silent_seconds: silent, lag, throughput } = figures.feed;
  const backlog = lag === null ? "" : lag ? `; ${whole(lag)} records are unanswered` : "; no record is arriving";
  showStatus(state, {
    live: "Live",
    empty: "No answer yet",
    catching_up: "Reading earlier answers",
    stalled: `Stalled: no answer ${silent === null ? "yet" : `for ${duration(silent)}`}${backlog}`,
    unreachable: `Cannot read the answers: ${trouble}`,
  }[state]);
  const letters = figures.dead_letters.map(([reason, count]) => [`Dead letters: ${reason}`, whole(count)]);
  fillTable("service", ["", "now"], [
    ["Answers a second", throughput.toFixed(1)],
    ["Lag: records not yet answered", whole(lag)],
    ["Records learnt", whole(figures.learnt)],
    ["Waiting for a label", whole(figures.waiting)],
    ["Expired without a label", whole(figures.expired)],
    ...(letters.length ? letters : [["Dead letters", "0"]]),
  ]);
}

function show(figures) {
  const { total, recent, alerts, features, problems } = figures;
  byId("title").textContent = figures.title;
  byId("scope").textContent = `${whole(total.records)} records, ${whole(total.scored)} with a label. ` +
    `Large figures and “recent” are the last ${whole(figures.window)}.`;
  byId("tiles").replaceChildren(...TILES.map(([key, name, format]) => {
    const since = element("span", `${format(total[key])} since the start`, "hint");
    return Object.assign(element("div", [name, element("b", format(recent[key])), since], "tile"), { id: key });
  }));
  showAlerts(figures);
  showClasses(figures);
  const describe = (name, kind) => `${name}: ${problems[kind].name}`;
  const alerting = new Set(alerts.filter((a) => a.active && a.kind in problems).map((a) => describe(a.feature, a.kind)));
  const shares = features.flatMap((f) =>
    Object.keys(problems).filter((kind) => f[kind][1]).map((kind) => [describe(f.name, kind), ...f[kind].map(percent)]));
  const shown = shares.filter(([name], row) => row < 9 || alerting.has(name));
  fillTable("features", ["share of records", "recent", "long run"], shown, (name) => alerting.has(name));
  fillTable("sets", ["answer", "of records"], figures.sets.map(([labels, share]) => [labels.join(" or "), percent(share)]));
  byId("time-section").hidden = byId("service-section").hidden = !figures.feed;
  if (figures.feed) showFeed(figures);
  drawCharts(figures);
}

async function poll(lastSeen) {
  try {
    const response = await fetch("figures.json", { signal: AbortSignal.timeout(5000) });
    show(await response.json());
    lastSeen = new Date();
  } catch {
    const age = lastSeen ? ` These figures are from ${lastSeen.toLocaleTimeString()}.` : "";
    showStatus("lost", `Connection to the monitor lost; trying again.${age}`);
  }
  setTimeout(poll, 1000, lastSeen);
}

if (byId("figures")) show(JSON.parse(byId("figures").textContent));
else poll();

"use strict";
// Draws the rows that chart_rows.c packed. A row's boxes are in order and do not overlap, so a
// frame costs a binary search for each pixel, however many boxes there are.

const [CUT, LOST, UNKNOWN, RUNNABLE, BLOCKED, ALARM] = [1, 2, 3, 4, 5, 6];
const [LOSSES, MARKS, ENTRIES, SAMPLES, COUNTER] = [2, 7, 9, 10, 11];
const CPU_SECTION = 1, FIRST_FLAME = 4;
const AXIS = 20, ROW = 18, THIN_ROW = 13, COUNTER_ROW = 34, HEADING = 24, RIGHT = 8, MOST_ARROWS = 150;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const plot = byId("plot"), scroller = byId("scroller");
const shapes = data.shapes.map(([name, style, fields]) => ({name: data.names[name], style, fields}));
const allRows = [];
let panel = null;
let selected = null; // {row, index}
let measure = null; // [from, to]
let searching = false;
let drawPending = false;
let colours = null;

// ---- Reading the data ----

class Reader {
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
  }

  number() {
    let value = 0;
    for (let scale = 1, byte = 128; byte >= 128; scale *= 128) {
      byte = this.bytes[this.at++];
      value += (byte & 127) * scale;
    }
    return value;
  }

  difference() {
    let value = 0n;
    for (let shift = 0n, byte = 128; byte >= 128; shift += 7n) {
      byte = this.bytes[this.at++];
      value |= BigInt(byte & 127) << shift;
    }
    return (value >> 1n) ^ -(value & 1n);
  }
}

function bytesOf(base64) {
  const text = atob(base64), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes;
}

function unpack(row) {
  const reader = new Reader(row.packed = bytesOf(row.packed));
  row.starts = new Float64Array(row.count);
  row.ends = new Float64Array(row.count);
  row.shapes = new Uint32Array(row.count);
  row.merged = new Map();
  for (let i = 0, start = 0; i < row.count; i++) {
    row.starts[i] = start += reader.number();
    row.ends[i] = start + reader.number();
    const code = reader.number();
    row.shapes[i] = code >>> 2;
    if (code & 2) row.merged.set(i, reader.number());
    for (let mask = code & 1 ? reader.number() : 0; mask !== 0; mask &= mask - 1) reader.number();
  }
}

// Numbers are stored as differences, so this reads the row from its start.
function eachFields(row, last, wanted, visit) {
  const reader = new Reader(row.packed), numbersByShape = new Map();
  for (let i = 0; i <= last; i++) {
    reader.number();
    reader.number();
    const code = reader.number(), shape = code >>> 2, isWanted = wanted === null || shape === wanted;
    if (code & 2) reader.number();
    if (isWanted && !numbersByShape.has(shape)) numbersByShape.set(shape, new BigUint64Array(24));
    const numbers = numbersByShape.get(shape);
    for (let mask = code & 1 ? reader.number() : 0, slot = 0; mask !== 0; mask >>>= 1, slot++) {
      if (mask & 1 && isWanted) numbers[slot] += reader.difference();
      else if (mask & 1) reader.number();
    }
    if (wanted === null || i === last) {
      let slot = 0;
      visit(i, shapes[shape].fields.replace(/[\x01\x02]/g, (place) =>
        place === "\x01" ? numbers[slot++].toString() : `0x${numbers[slot++].toString(16)}`).trim());
    }
  }
}

function readCounter(row) {
  row.values = new Float64Array(row.count);
  eachFields(row, row.count - 1, null, (i, fields) => {
    const text = fields.slice("value=".length), value = text === "true" ? 1 : Number(text);
    row.values[i] = Number.isFinite(value) ? value : 0;
  });
  row.least = row.values.reduce((a, b) => Math.min(a, b), 0);
  row.most = row.values.reduce((a, b) => Math.max(a, b), row.least + 1e-9);
}

function readArrows() {
  const reader = new Reader(bytesOf(data.arrows)), found = {starts: [], ends: [], from: [], to: []};
  for (let end = 0; reader.at < reader.bytes.length;) {
    found.ends.push(end += reader.number());
    found.starts.push(end - reader.number());
    found.from.push(reader.number());
    found.to.push(reader.number());
  }
  return found;
}

const shapeOf = ({row, index}) => shapes[row.shapes[index]];
const isMarks = (row) => [MARKS, ENTRIES, SAMPLES].includes(row.kind);

// The first index from `low` on whose value is at least `value`.
function firstFrom(values, value, low = 0) {
  for (let high = values.length; low < high;) {
    const middle = (low + high) >>> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

function makePanel(title, unit, start, end, groups) {
  const rows = groups.flatMap((group) => group.rows);
  const losses = rows.filter((row) => row.kind === LOSSES);
  const margin = Math.max(end - start, 1) * (losses.length > 0 ? 0.03 : 0.004);
  const [least, most] = [start - margin, end + margin];
  return {title, unit, start, end, least, most, from: least, to: most, groups, rows, losses};
}

const groupsByIndex = [];
for (const group of data.groups) {
  groupsByIndex[group.index] = group;
  for (const row of group.rows) {
    Object.assign(row, {group, number: allRows.length});
    allRows.push(row);
    unpack(row);
    if (row.kind === COUNTER) readCounter(row);
  }
}
const arrows = readArrows();
const panels = [
  makePanel("Timeline", "ns", data.start, data.end,
            data.groups.filter((group) => group.section < FIRST_FLAME && group.rows.length > 0)),
  ...data.groups.filter((group) => group.section >= FIRST_FLAME).map((group) => {
    const {title, unit, size} = data.sections[group.section];
    return makePanel(title, unit, 0, size, [group]);
  })];
const timeline = panels[0];

// ---- Words ----

// As the terminal writes it.
function formatTime(time) {
  if (time < 1000) return `${Math.round(time)} ns`;
  const [unit, size] = time >= 1e9 ? ["s", 1e6] : time >= 1e6 ? ["ms", 1e3] : ["us", 1];
  return `${(Math.floor(time / size) / 1000).toFixed(3)} ${unit}`;
}

const exactTime = (time) => time < 1000 ? `${time} ns` : `${formatTime(time)} (${time} ns)`;
const formatAmount = (amount) => panel.unit === "ns" ? exactTime(amount) : `${amount} ${panel.unit}`;

function formatTick(value, step) {
  if (panel.unit !== "ns") return `${value}`;
  const [unit, size] = [["s", 1e9], ["ms", 1e6], ["us", 1e3], ["ns", 1]]
    .find(([, least]) => value >= least || least === 1);
  return `${(value / size).toFixed(Math.max(0, Math.ceil(Math.log10(size / step))))} ${unit}`;
}

function describeExtent(box) {
  const {row, index} = box, {style, fields} = shapeOf(box);
  const start = row.starts[index], end = row.ends[index], atLeast = style === CUT ? "at least " : "";
  if (panel !== timeline) {
    return `${atLeast}${formatAmount(end - start)}, ${(100 * (end - start) / panel.end).toFixed(1)}% of all`;
  }
  if (style === LOST && fields.includes("until after")) return `from ${start} ns on, for a time that is not known`;
  if (style === LOST && fields.includes("since before")) return `until ${end} ns, for a time that is not known`;
  if (isMarks(row) || row.kind === COUNTER) return `at ${start} ns`;
  return `${atLeast}${exactTime(end - start)} from ${start} ns to ${end} ns`;
}

function describeTotals(name) {
  const onCpu = name.category === "function" ? " on CPU" : "", atLeast = name.cut ? "at least " : "";
  return [
    name.count > 0 && `count ${name.count}`,
    name.total !== undefined && `total${onCpu} ${atLeast}${exactTime(name.total)}`,
    name.self !== undefined && `self ${exactTime(name.self)}`,
    name.longest !== undefined && `longest ${exactTime(name.longest)}`,
    name.offCpu && `off CPU ${exactTime(name.offCpu)}`,
    name.cut && `${name.cut} cut`,
    name.samples && `${name.selfSamples} samples in itself and ${name.samples} in all`,
  ].filter(Boolean).join(", ");
}

function describe(box, inFull) {
  const {row, index} = box, {name} = shapeOf(box), merged = row.merged.get(index);
  const place = [name.category, row.group.title].filter((word, i, all) =>
    word && word !== name.title && all.indexOf(word) === i).join(", ");
  const lines = [`${merged ? `${merged} merged boxes; the longest is ` : ""}${name.title} (${place})`,
                 describeExtent(box)];
  if (inFull) {
    eachFields(row, index, row.shapes[index], (_, fields) => lines.push(fields));
    lines.push(describeTotals(name) && `All of this name: ${describeTotals(name)}`);
  }
  return lines.filter(Boolean).join("\n");
}

// ---- Layout ----

const labelWidth = () => panel === timeline ? Math.min(190, Math.round(plot.clientWidth * 0.28)) : RIGHT;
const plotWidth = () => Math.max(plot.clientWidth - labelWidth() - RIGHT, 1);
const timeAt = (x) => panel.from + (x - labelWidth()) / plotWidth() * (panel.to - panel.from);
const placeOf = (time) => labelWidth() + (time - panel.from) / (panel.to - panel.from) * plotWidth();

// A line is a section's heading or a row. A folded group shows its first row alone.
function layOut() {
  let top = AXIS, section = null;
  const add = (line, height) => {
    panel.lines.push(Object.assign(line, {top, height}));
    top += height;
  };
  panel.lines = [];
  panel.rows.forEach((row) => { row.top = undefined; });
  for (const group of panel.groups) {
    if (section !== data.sections[group.section] && panel === timeline) {
      add({section: section = data.sections[group.section]}, HEADING);
    }
    for (const row of section?.folded ? [] : group.folded ? group.rows.slice(0, 1) : group.rows) {
      add(row, row.kind === COUNTER ? COUNTER_ROW : isMarks(row) ? THIN_ROW : ROW);
    }
    top += section?.folded ? 0 : 3;
  }
  panel.tops = panel.lines.map((line) => line.top + line.height);
  byId("content").style.height = `${Math.max(top + 8, scroller.clientHeight)}px`;
  plot.style.height = `${scroller.clientHeight}px`;
  redraw();
}

// ---- Drawing ----

function hatch(colour) {
  const tile = Object.assign(document.createElement("canvas"), {width: 6, height: 6});
  const pen = tile.getContext("2d");
  pen.fillStyle = colour;
  for (let i = 0; i < 6; i++) pen.fillRect(i, 5 - i, 1.5, 1);
  return pen.createPattern(tile, "repeat");
}

function readColours() {
  const style = getComputedStyle(document.documentElement);
  colours = Object.fromEntries(["page", "lane", "ink", "faint", "line", "alarm", "accent", "light"]
    .map((key) => [key, style.getPropertyValue(`--${key}`).trim()]));
  colours.fills = {[LOST]: hatch(colours.alarm), [UNKNOWN]: hatch(colours.faint), [BLOCKED]: colours.line,
                   [RUNNABLE]: `hsl(45,85%,${colours.light}%)`, [ALARM]: colours.alarm};
  redraw();
}

function drawText(pen, text, x, y, room, colour = colours.ink) {
  const width = pen.measureText(text).width;
  const size = width <= room ? text.length : Math.floor(text.length * room / width) - 2;
  pen.fillStyle = colour;
  if (size === text.length) pen.fillText(text, x, y);
  else if (size > 1) pen.fillText(`${text.slice(0, size)}\u2026`, x, y);
}

// A loss that is open at an end of the trace goes on into the margin.
function extentOf(row, index) {
  const {style, fields} = shapes[row.shapes[index]];
  const start = style === LOST && fields.includes("since before") ? panel.least : row.starts[index];
  const end = style === LOST && fields.includes("until after") ? panel.most : row.ends[index];
  return [Math.max(placeOf(start), labelWidth()), Math.min(placeOf(end), labelWidth() + plotWidth())];
}

// Visits the boxes in view, but only the first in each pixel. `subset` lists those to consider.
function eachVisible(row, subset, visit) {
  const ends = subset?.ends ?? row.ends, left = labelWidth();
  const pixel = (panel.to - panel.from) / plotWidth(), isLoss = row.kind === LOSSES;
  for (let i = isLoss && row.count < 1000 ? 0 : firstFrom(ends, panel.from); i < ends.length;) {
    const index = subset?.indexes[i] ?? i, start = row.starts[index];
    if (start > panel.to && !(isLoss && i === 0)) break;
    const [x, right] = isLoss ? extentOf(row, index) :
      [left + Math.max(start - panel.from, 0) / pixel, left + (Math.min(ends[i], panel.to) - panel.from) / pixel];
    if (right >= x) visit(index, x, right - x);
    i = right - x >= 1 || isLoss && row.count < 1000 ? i + 1 :
      firstFrom(ends, panel.from + (Math.floor(right) + 1 - left) * pixel, i + 1);
  }
}

function drawBox(pen, row, top, index, x, width) {
  const {name, style} = shapes[row.shapes[index]], height = row.height - 2, alpha = pen.globalAlpha;
  const narrow = width < 3, merged = row.merged.get(index);
  pen.fillStyle = narrow && style === LOST ? colours.alarm :
    colours.fills[style] ?? `hsl(${name.hue},62%,${narrow ? 52 : colours.light}%)`;
  if (isMarks(row)) {
    pen.fillRect(Math.floor(x) - 1, top + 1, 3, height - 2);
    return;
  }
  const inset = narrow && (style === BLOCKED || style === RUNNABLE) ? 5 : 0;
  pen.globalAlpha *= style === CUT ? 0.5 : 1;
  pen.fillRect(narrow ? Math.floor(x) : x, top + inset, narrow ? Math.ceil(width) || 1 : width - 0.6, height - 2 * inset);
  pen.globalAlpha = alpha;
  if (style === CUT) {
    pen.setLineDash([3, 2]);
    pen.strokeRect(x, top + 0.5, width, height - 1);
    pen.setLineDash([]);
  }
  if (width > 22) drawText(pen, merged ? `${merged} boxes` : name.title, x + 3, top + height / 2, width - 6);
}

// Each pixel shows the range of its values, so that no spike is hidden.
function drawCounter(pen, row, top) {
  const height = row.height - 3, left = labelWidth(), width = plotWidth();
  const level = (value) => top + height * (1 - (value - row.least) / (row.most - row.least));
  pen.fillStyle = `hsl(${shapes[row.shapes[0]].name.hue},62%,52%)`;
  for (let x = left, i = firstFrom(row.starts, panel.from); x < left + width && timeAt(x) <= panel.end; x++) {
    let low = i > 0 ? row.values[i - 1] : Infinity, high = i > 0 ? low : -Infinity;
    for (const until = timeAt(x + 1); i < row.count && row.starts[i] < until; i++) {
      low = Math.min(low, row.values[i]);
      high = Math.max(high, row.values[i]);
    }
    if (low <= high) pen.fillRect(x, level(high), 1, level(low) - level(high) + 2);
  }
  drawText(pen, `${row.least} to ${Number(row.most.toPrecision(8))}`, 22, top + 22, left - 26, colours.faint);
}

function drawRow(pen, row, top) {
  const {group} = row, place = group.rows.indexOf(row), left = labelWidth();
  pen.fillStyle = colours.lane;
  pen.fillRect(left, top, plotWidth(), row.height - 2);
  if (panel === timeline && place === 0) {
    if (group.rows.length > 1) drawText(pen, group.folded ? "\u25b8" : "\u25be", 4, top + 8, 12, colours.faint);
    drawText(pen, group.title, 14, top + 8, left - 18);
  } else if (panel === timeline && group.rows[place - 1].kind !== row.kind) {
    drawText(pen, row.label, 22, top + row.height / 2 - 1, left - 26, colours.faint);
  }
  if (row.kind === COUNTER) return drawCounter(pen, row, top);
  pen.globalAlpha = searching ? 0.25 : 1;
  eachVisible(row, null, (...box) => drawBox(pen, row, top, ...box));
  pen.globalAlpha = 1;
  if (searching) eachVisible(row, row.matches, (...box) => drawBox(pen, row, top, ...box));
}

// A loss on one CPU may hide what any thread did, but not what the other CPUs did.
function shadeLosses(pen, line, top) {
  pen.globalAlpha = 0.3;
  pen.fillStyle = colours.fills[LOST];
  for (const {row, x, width} of panel.shades) {
    if (line.group.section !== CPU_SECTION || line.group === row.group) pen.fillRect(x, top, width, line.height - 2);
  }
  pen.globalAlpha = 1;
}

function arrowsInView() {
  const found = [], first = firstFrom(arrows.ends, panel.from);
  for (let i = first; i < arrows.ends.length && found.length <= MOST_ARROWS && i < first + 20000; i++) {
    if (arrows.starts[i] <= panel.to) found.push(i);
  }
  return found.length <= MOST_ARROWS ? found : [];
}

function drawArrows(pen) {
  for (const i of arrowsInView()) {
    const isMessage = arrows.from[i] & 1;
    const [from, to] = [arrows.from[i] >>> 1, arrows.to[i]].map((index) => groupsByIndex[index].rows)
      .map((rows) => isMessage && rows.find((row) => row.kind === MARKS && row.top) || rows[0]);
    if (from?.top === undefined || to?.top === undefined) continue;
    const [x0, x1] = [placeOf(arrows.starts[i]), placeOf(arrows.ends[i])];
    const [y0, y1] = [from, to].map((row) => row.top + row.height / 2 - scroller.scrollTop);
    const angle = Math.atan2(y1 - y0, x1 - x0);
    pen.strokeStyle = pen.fillStyle = isMessage ? colours.accent : colours.faint;
    pen.stroke(new Path2D(`M${x0} ${y0}L${x1} ${y1}`));
    pen.fill(new Path2D(`M${x1} ${y1}${[-0.4, 0.4].map((turn) =>
      `L${x1 - 7 * Math.cos(angle + turn)} ${y1 - 7 * Math.sin(angle + turn)}`).join("")}`));
  }
}

function drawOverlays(pen, height) {
  pen.save();
  pen.clip(new Path2D(`M${labelWidth() - 2} 0h${plotWidth() + 4}v${height}H${labelWidth() - 2}`));
  if (panel === timeline) drawArrows(pen);
  pen.fillStyle = colours.alarm;
  if (panel === timeline && panicAt !== undefined) pen.fillRect(placeOf(panicAt) - 1, 0, 2, height);
  pen.strokeStyle = pen.fillStyle = colours.accent;
  if (measure) {
    const [x0, x1] = measure.map((time) => Math.max(-10, Math.min(placeOf(time), plot.clientWidth + 10)));
    pen.strokeRect(x0, -1, x1 - x0, height + 2);
    pen.globalAlpha = 0.12;
    pen.fillRect(x0, 0, x1 - x0, height);
    pen.globalAlpha = 1;
  }
  if (selected?.row.top !== undefined) {
    const [x, right] = extentOf(selected.row, selected.index);
    pen.lineWidth = 2;
    pen.strokeStyle = colours.ink;
    if (right >= x) pen.strokeRect(x - 2, selected.row.top - scroller.scrollTop - 1, right - x + 4, selected.row.height);
  }
  pen.restore();
}

function drawAxis(pen) {
  const least = Math.max((panel.to - panel.from) * 110 / plotWidth(), 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = [1, 2, 5, 10].map((factor) => factor * power).find((size) => size >= least);
  pen.fillStyle = colours.page;
  pen.fillRect(0, 0, plot.clientWidth, AXIS);
  pen.fillStyle = colours.faint;
  for (let i = 0; i * step <= panel.to - panel.from && i < 100; i++) {
    const value = (Math.ceil(Math.max(panel.from, 0) / step) + i) * step;
    pen.fillRect(Math.round(placeOf(value)), 3, 1, AXIS - 5);
    pen.fillText(formatTick(value, step), placeOf(value) + 4, 10);
  }
}

function draw() {
  const ratio = window.devicePixelRatio, height = plot.clientHeight, scrolled = scroller.scrollTop;
  drawPending = false;
  plot.width = plot.clientWidth * ratio;
  plot.height = height * ratio;
  const pen = plot.getContext("2d");
  pen.scale(ratio, ratio);
  pen.textBaseline = "middle";
  pen.strokeStyle = colours.faint;
  panel.shades = [];
  panel.losses.forEach((row) => eachVisible(row, null, (_, x, width) => panel.shades.push({row, x, width})));
  for (let i = firstFrom(panel.tops, scrolled); panel.lines[i]?.top < scrolled + height; i++) {
    const line = panel.lines[i], top = line.top - scrolled;
    pen.font = `${line.section ? "bold 12px" : "11px"} system-ui, sans-serif`;
    if (line.section) {
      drawText(pen, `${line.section.folded ? "\u25b8" : "\u25be"} ${line.section.title}`, 4, top + 14, 300);
    } else {
      drawRow(pen, line, top);
      if (line.kind !== LOSSES) shadeLosses(pen, line, top);
    }
  }
  pen.font = "11px system-ui, sans-serif";
  drawOverlays(pen, height);
  drawAxis(pen);
}

function redraw() {
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}

// ---- What is shown, and its link ----

let linkTimer = 0;

function changed() {
  byId("tip").style.display = "none";
  redraw();
  clearTimeout(linkTimer);
  linkTimer = setTimeout(() => history.replaceState(null, "", `#${linkToView()}`), 100);
}

function linkToView() {
  return new URLSearchParams([
    ["view", panel.title], ["from", panel.from.toFixed(1)], ["to", panel.to.toFixed(1)],
    ["top", Math.round(scroller.scrollTop)], ["box", selected && `${selected.row.number}.${selected.index}`],
    ["measure", measure?.join("_")], ["search", byId("search").value]].filter(([, value]) => value));
}

function followLink() {
  const link = new URLSearchParams(location.hash.slice(1));
  const numbers = (key, separator) => (link.get(key) ?? "").split(separator).map(parseFloat);
  const [row, index] = numbers("box", "."), ends = numbers("measure", "_");
  byId("search").value = link.get("search") ?? "";
  showPanel(panels.find(({title}) => title === link.get("view")) ?? timeline);
  const [from, to] = [...numbers("from", "_"), ...numbers("to", "_")];
  if (from < to) show(from, to);
  setMeasure(ends.length === 2 && ends.every(Number.isFinite) ? ends : null);
  select(panel.rows.includes(allRows[row]) && index >= 0 && index < allRows[row].count ? {row: allRows[row], index} : null);
  scroller.scrollTop = Number(link.get("top")) || 0;
}

function showPanel(next) {
  panel = next;
  panels.forEach((each) => each.button.setAttribute("aria-pressed", each === panel));
  layOut();
  select(null);
  setMeasure(null);
  search();
}

function show(from, to) {
  const length = Math.min(Math.max(to - from, 10), panel.most - panel.least);
  panel.from = Math.min(Math.max((from + to - length) / 2, panel.least), panel.most - length);
  panel.to = panel.from + length;
  changed();
}

function zoom(factor, centre) {
  const middle = selected && (selected.row.starts[selected.index] + selected.row.ends[selected.index]) / 2;
  centre ??= selected && middle > panel.from && middle < panel.to ? middle : (panel.from + panel.to) / 2;
  show(centre - (centre - panel.from) * factor, centre + (panel.to - centre) * factor);
}

const pan = (time) => show(panel.from + time, panel.to + time);
const showAll = () => show(panel.least, panel.most);

// An instant is shown with its neighbours.
function fit({row, index}) {
  const start = row.starts[index], end = row.ends[index];
  const gaps = [start - row.ends[index - 1], row.starts[index + 1] - end].filter((gap) => gap > 0);
  const margin = (end - start) / 4 || Math.min(...gaps, (panel.end - panel.start) / 200) * 4;
  show(start - margin, end + margin);
}

function select(box) {
  selected = box;
  byId("details").textContent = box ? describe(box, true) : "";
  changed();
}

function reveal(box) {
  const {row, index} = box, section = data.sections[row.group.section];
  if (row.top === undefined) {
    section.folded = row.group.folded = false;
    layOut();
  }
  if (row.top < scroller.scrollTop + AXIS || row.top + row.height > scroller.scrollTop + scroller.clientHeight) {
    scroller.scrollTop = row.top - scroller.clientHeight / 2;
  }
  if (row.ends[index] < panel.from || row.starts[index] > panel.to) {
    pan(row.starts[index] - (panel.from + panel.to) / 2);
  }
  select(box);
}

function setMeasure(ends) {
  measure = ends && [Math.round(Math.min(...ends)), Math.round(Math.max(...ends))];
  byId("measured").textContent = measure ?
    `Measured: ${formatAmount(measure[1] - measure[0])} from ${measure[0]} to ${measure[1]} ${panel.unit}` : "";
  changed();
}

// ---- Search ----

function search() {
  const words = byId("search").value.trim().toLowerCase(), found = new Set();
  const matches = shapes.map(({name}) => words !== "" && name.title.toLowerCase().includes(words));
  let boxes = 0;
  searching = words !== "";
  for (const row of searching ? panel.rows : []) {
    const indexes = [];
    for (let i = 0; i < row.count; i++) {
      if (matches[row.shapes[i]]) {
        indexes.push(i);
        found.add(shapes[row.shapes[i]].name);
      }
    }
    row.matches = {indexes, ends: indexes.map((i) => row.ends[i])};
    boxes += indexes.length;
  }
  const names = [...found].sort((a, b) => b.count - a.count);
  const count = panel === timeline ? names.reduce((sum, name) => sum + name.count, 0) : boxes;
  const parts = names.slice(0, 4).map((name) => `${name.count} ${name.title} (${name.category})`);
  byId("found").textContent = !searching ? "" : count === 0 ? `No name in this view has "${words}"` :
    `${count} found${panel === timeline ? `: ${parts.join(", ")}${names.length > 4 ? ", \u2026" : ""}` : ""}`;
  changed();
}

// Matches go by start, then by row and place, and round again after the last.
function nextMatch(direction) {
  const words = byId("search").value.trim().toLowerCase();
  const order = (a, b) => direction * (a.row.starts[a.index] - b.row.starts[b.index] ||
                                       a.row.number - b.row.number || a.index - b.index);
  const current = selected && shapeOf(selected).name.title.toLowerCase().includes(words) ? selected : null;
  let next = null, first = null;
  for (const row of searching ? panel.rows : []) {
    const {indexes} = row.matches, box = (i) => ({row, index: indexes[direction > 0 ? i : indexes.length - 1 - i]});
    let low = 0;
    for (let high = current ? indexes.length : 0; low < high;) {
      const middle = (low + high) >>> 1;
      if (order(box(middle), current) <= 0) low = middle + 1;
      else high = middle;
    }
    if (low < indexes.length && (!next || order(box(low), next) < 0)) next = box(low);
    if (indexes.length > 0 && (!first || order(box(0), first) < 0)) first = box(0);
  }
  if (first) {
    reveal(next ?? first);
    fit(selected);
  }
}

// ---- Pointer and keys ----

function nearest(row, time) {
  const after = Math.min(firstFrom(row.ends, time), row.count - 1);
  const distance = (index) => Math.max(row.starts[index] - time, time - row.ends[index], 0);
  return {row, index: after > 0 && distance(after - 1) < distance(after) ? after - 1 : after};
}

const lineAt = (y) => y < AXIS ? undefined : panel.lines[firstFrom(panel.tops, y + scroller.scrollTop)];

function boxAt({offsetX: x, offsetY: y, pointerType}) {
  const row = lineAt(y), reach = pointerType === "touch" ? 12 : 4;
  if (!row?.count || x < labelWidth() - 2) return null;
  if (row.kind === COUNTER) return {row, index: Math.max(firstFrom(row.starts, timeAt(x + 2)) - 1, 0)};
  const box = nearest(row, timeAt(x)), [left, right] = extentOf(row, box.index);
  return x > left - reach && x < right + reach ? box : null;
}

function hover(event) {
  const box = boxAt(event), tip = byId("tip");
  tip.style.display = box ? "block" : "none";
  if (box) {
    tip.textContent = describe(box, false);
    tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${Math.min(event.clientY + 16, innerHeight - tip.offsetHeight - 4)}px`;
  }
}

function click(event) {
  const line = lineAt(event.offsetY), foldable = line?.section ?? (event.offsetX < labelWidth() - 2 && line?.group);
  if (foldable && panel === timeline) {
    foldable.folded = !foldable.folded;
    layOut();
  } else {
    select(boxAt(event));
  }
}

// A measurement snaps to the edge of a box that is within a few pixels.
function snappedTime(event) {
  const box = boxAt(event), time = Math.min(Math.max(timeAt(event.offsetX), panel.start), panel.end);
  const edges = box ? [box.row.starts[box.index], box.row.ends[box.index]] : [];
  return edges.find((edge) => Math.abs(placeOf(edge) - event.offsetX) < 5) ?? time;
}

const pointers = new Map(); // where each that is down was last
let drag = null;

function onPointerDown(event) {
  plot.setPointerCapture(event.pointerId);
  pointers.set(event.pointerId, event.offsetX);
  drag = {x: event.offsetX, moved: pointers.size > 1,
          measuresFrom: event.shiftKey || event.offsetY < AXIS ? snappedTime(event) : null};
}

function onPointerMove(event) {
  const before = pointers.get(event.pointerId), x = event.offsetX;
  if (before === undefined) return hover(event);
  if (!(drag.moved ||= Math.abs(x - drag.x) > 3)) return;
  const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
  pointers.set(event.pointerId, x);
  if (other !== undefined) zoom(Math.max(Math.abs(before - other), 8) / Math.max(Math.abs(x - other), 8), timeAt(other));
  else if (drag.measuresFrom !== null) setMeasure([drag.measuresFrom, snappedTime(event)]);
  else pan(timeAt(before) - timeAt(x));
}

function onPointerUp(event) {
  if (pointers.delete(event.pointerId) && !drag.moved && event.type === "pointerup") click(event);
}

function onWheel(event) {
  if (event.offsetX < labelWidth()) return;
  event.preventDefault();
  if (event.shiftKey) {
    scroller.scrollTop += event.deltaY || event.deltaX;
  } else {
    zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 200)), timeAt(event.offsetX));
    pan(timeAt(event.deltaX) - timeAt(0));
  }
}

function step(along, down) {
  const rows = panel.lines.filter((line) => line.count > 0);
  if (!selected || !rows.includes(selected.row)) {
    const row = rows.find((each) => each.top >= scroller.scrollTop + AXIS) ?? rows[0];
    return row && reveal(nearest(row, panel.from));
  }
  const {row, index} = selected, neighbour = rows[rows.indexOf(row) + down];
  const middle = (Math.max(row.starts[index], panel.from) + Math.min(row.ends[index], panel.to)) / 2;
  if (down === 0) reveal({row, index: Math.max(0, Math.min(index + along, row.count - 1))});
  else if (neighbour) reveal(nearest(neighbour, middle));
}

function measureToSelection() {
  const {row, index} = selected;
  setMeasure([...measure ?? [], row.starts[index], row.ends[index]]);
}

function onKey(event) {
  const stride = (panel.to - panel.from) / 5;
  const typing = {Enter: () => nextMatch(event.shiftKey ? -1 : 1), ArrowDown: () => plot.focus()};
  const browsing = {
    "+": () => zoom(0.5), "=": () => zoom(0.5), "-": () => zoom(2), 0: showAll,
    "/": () => byId("search").focus(), m: () => selected && measureToSelection(),
    Escape: () => [select(null), setMeasure(null)],
    ArrowLeft: () => event.shiftKey ? pan(-stride) : step(-1, 0),
    ArrowRight: () => event.shiftKey ? pan(stride) : step(1, 0),
    ArrowUp: () => step(0, -1), ArrowDown: () => step(0, 1),
    Enter: event.target.tagName === "BUTTON" ? undefined : () => selected && fit(selected),
  };
  const action = (event.target === byId("search") ? typing : browsing)[event.key === "M" ? "m" : event.key];
  if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
    event.preventDefault();
    action();
  }
}

const panicShape = shapes.findIndex(({name}) => name.title === "ktrace/panic");
const panicAt = timeline.rows.filter((row) => row.kind === MARKS && row.group.section === CPU_SECTION)
  .map((row) => row.starts[row.shapes.lastIndexOf(panicShape)]).find((time) => time !== undefined);

document.title = byId("title").textContent = data.title;
byId("remarks").textContent = data.remarks.trim();
for (const each of panels) {
  each.button = Object.assign(document.createElement("button"),
                              {textContent: each.title, onclick: () => showPanel(each)});
  if (panels.length > 1) byId("tabs").append(each.button);
}
byId("search").addEventListener("input", search);
byId("in").addEventListener("click", () => zoom(0.5));
byId("out").addEventListener("click", () => zoom(2));
byId("reset").addEventListener("click", showAll);
plot.addEventListener("pointerdown", onPointerDown);
plot.addEventListener("pointermove", onPointerMove);
plot.addEventListener("pointerup", onPointerUp);
plot.addEventListener("pointercancel", onPointerUp);
plot.addEventListener("pointerleave", () => { byId("tip").style.display = "none"; });
plot.addEventListener("dblclick", (event) => boxAt(event) && fit(boxAt(event)));
plot.addEventListener("wheel", onWheel, {passive: false});
scroller.addEventListener("scroll", changed);
addEventListener("keydown", onKey);
addEventListener("hashchange", followLink);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", readColours);
readColours();
followLink();
new ResizeObserver(layOut).observe(scroller);

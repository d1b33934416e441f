"use strict";
// Reads the rows that chart_rows.c packed, and puts a box into words. The page joins this file,
// chart_draw.js and chart_input.js into one script.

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
    if (code & 2) row.merged.set(i, {count: reader.number(), covered: reader.number()});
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
    for (let skipped = code & 2; skipped > 0; skipped--) reader.number();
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
  const lines = [`${merged ? `${merged.count} boxes, ${formatTime(merged.covered)} in all; the longest is ` : ""}${name.title} (${place})`,
                 describeExtent(box)];
  if (inFull) {
    eachFields(row, index, row.shapes[index], (_, fields) => lines.push(fields));
    lines.push(describeTotals(name) && `All of this name: ${describeTotals(name)}`);
  }
  return lines.filter(Boolean).join("\n");
}

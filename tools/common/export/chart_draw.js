// Lays the rows out and draws them. A row's boxes are in order and do not overlap, so a frame costs
// a binary search for each pixel, however many boxes there are.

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
  if (width > 22) drawText(pen, merged ? `${merged.count} boxes` : name.title, x + 3, top + height / 2, width - 6);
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
    if (x1 - x0 < 2 && panel.to - panel.from > plotWidth()) continue;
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

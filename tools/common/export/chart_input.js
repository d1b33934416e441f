// Moving about the chart: links, search, the pointer and the keys. It ends by starting the page.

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

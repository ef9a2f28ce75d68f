"use strict";
// Draws the attempts on one canvas, so that the page's elements do not grow with the job.
const byId = id => document.getElementById(id);
const { seconds, marks, swaps } = JSON.parse(byId("data").textContent);
const canvas = document.querySelector("canvas"), pen = canvas.getContext("2d"), tip = byId("tip");
const axisHeight = 22, tallestLane = 30, tallestPlot = 420, labelHeight = 14;
const clamp = (x, least, most) => Math.max(least, Math.min(most, x));

const laneOf = m => m.node ? `${m.node} · ${m.worker}` : `worker ${m.worker}`;
const lanes = [...new Set(marks.map(laneOf))].sort(new Intl.Collator("en", { numeric: true }).compare);
const laneNumbers = new Map(lanes.map((name, i) => [name, i]));
const colorOfOutcome = { failed: "fault", reused: "reused", cancelled: "cancelled", repeated: "cancelled" };
for (const m of marks) {
  m.lane = laneNumbers.get(laneOf(m));
  m.color = colorOfOutcome[m.outcome] ?? (m.retry ? "retry" : m.kind);
  m.layer = ["reused", "retry", "fault"].indexOf(m.color);
}
marks.sort((a, b) => a.layer - b.layer); // the rare ones go on top

// A Scale shows a window of 0..total on the pixels from offset to offset+pixels.
class Scale {
  constructor(total, narrowest) { Object.assign(this, { total, narrowest, from: 0, span: total, offset: 0, pixels: 1 }); }
  pixel(value) { return this.offset + (value - this.from) / this.span * this.pixels; }
  value(pixel) { return this.from + (pixel - this.offset) / this.pixels * this.span; }
  show(from, span) {
    this.span = clamp(span, this.narrowest, this.total);
    this.from = clamp(from, 0, this.total - this.span);
  }
  zoom(factor, pixel = this.offset + this.pixels / 2) {
    const fixed = this.value(pixel), span = clamp(this.span / factor, this.narrowest, this.total);
    this.show(fixed - (fixed - this.from) * span / this.span, span);
  }
  drag(pixels) { this.show(this.from - pixels / this.pixels * this.span, this.span); }
}
const time = new Scale(Math.max(seconds, 0.001), 0.001);
const rows = new Scale(lanes.length, Math.min(lanes.length, tallestPlot / 20));
rows.offset = axisHeight;
rows.pixels = Math.min(lanes.length * tallestLane, tallestPlot);
canvas.style.height = `${axisHeight + rows.pixels}px`;

function duration(s) {
  if (s > 0 && s < 1) return `${+(s * 1000).toFixed(1)} ms`;
  const rest = `${+(s % 60).toFixed(3)} s`, minutes = Math.floor(s / 60);
  if (minutes === 0) return rest;
  const whole = minutes < 60 ? `${minutes} m` : `${Math.floor(minutes / 60)} h ${minutes % 60} m`;
  return s % 60 ? `${whole} ${rest}` : whole;
}

function boxOf(m) {
  const lane = rows.pixels / rows.span, gap = lane > 5 ? lane * 0.1 : 0, least = m.layer < 0 ? 1 : 3;
  const x = time.pixel(m.start), width = time.pixel(m.end) - x;
  return { x, y: rows.pixel(m.lane) + gap, w: Math.max(width > 4 ? width - 1 : width, least), h: Math.max(lane - 2 * gap, least) };
}

function drawAxes(colors) {
  const ticks = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600];
  const least = time.span / time.pixels * 70, tick = ticks.find(t => t >= least) ?? Math.ceil(least / 86400) * 86400;
  for (let i = Math.ceil(time.from / tick); i * tick <= time.from + time.span; i++) {
    const x = time.pixel(i * tick), label = duration(i * tick);
    pen.fillStyle = colors.line;
    pen.fillRect(x, 6, 1, axisHeight + rows.pixels);
    pen.fillStyle = colors.quiet;
    if (x + 4 + pen.measureText(label).width < canvas.clientWidth) pen.fillText(label, x + 4, 12);
  }
  const every = Math.ceil(labelHeight * rows.span / rows.pixels);
  for (let lane = Math.floor(rows.from); lane < Math.min(lanes.length, rows.from + rows.span); lane += every) {
    const y = rows.pixel(lane + 0.5);
    if (y >= axisHeight && y < axisHeight + rows.pixels - 5) pen.fillText(lanes[lane], 0, y, time.offset - 8);
  }
}

function drawMarks(colors) {
  const wanted = byId("find").value.trim();
  for (const m of marks) {
    const { x, y, w, h } = boxOf(m), left = Math.max(x, time.offset);
    if (x + w < time.offset || x > canvas.clientWidth) continue;
    pen.globalAlpha = !m.task.includes(wanted) ? 0.12 : m.outcome === "running" ? 0.45 : 1;
    pen.fillStyle = colors[m.color];
    pen.fillRect(x, y, w, h);
    const label = (m.outcome === "failed" ? "× " : "") + m.task, room = x + w - left;
    if (h >= labelHeight && room > 30 && pen.measureText(label).width + 8 < room) {
      pen.globalAlpha = 1;
      pen.fillStyle = m.outcome === "running" ? colors.ink : m.color === "retry" ? "#1b2230" : colors.card;
      pen.fillText(label, left + 4, y + h / 2 + 1);
    }
  }
  pen.globalAlpha = 1;
  pen.fillStyle = colors.ink;
  for (const s of swaps) {
    for (let y = 0; y < rows.pixels; y += 7) pen.fillRect(time.pixel(s.seconds) - 1, axisHeight + y, 2, 4);
  }
}

function draw() {
  const style = getComputedStyle(canvas), width = canvas.clientWidth;
  const names = ["map", "reduce", "fault", "retry", "reused", "cancelled", "line", "quiet", "ink", "card"];
  const colors = Object.fromEntries(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
  canvas.width = width * devicePixelRatio;
  canvas.height = (axisHeight + rows.pixels) * devicePixelRatio;
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = `11px ${style.fontFamily}`;
  pen.textBaseline = "middle";
  const longest = lanes.reduce((a, b) => b.length > a.length ? b : a);
  time.offset = Math.min(pen.measureText(longest).width + 10, width / 3);
  time.pixels = width - time.offset - 3;
  drawAxes(colors);
  pen.rect(time.offset, axisHeight, width, rows.pixels);
  pen.clip();
  drawMarks(colors);
  canvas.classList.toggle("zoomed", rows.span < rows.total);
  tip.hidden = true;
}

function describe(m) {
  return [
    `${m.task}, attempt ${m.number}: ${m.outcome}`,
    [m.kind, m.size, lanes[m.lane]].filter(Boolean).join(" · "),
    `${duration(m.end - m.start)}, from ${duration(m.start)}`,
    m.error,
  ].filter(Boolean).join("\n");
}

// textAt describes what is nearest, since a mark may be thinner than a finger.
function textAt(px, py) {
  const swap = swaps.find(s => Math.abs(time.pixel(s.seconds) - px) <= 3);
  if (swap) return `Swap at ${duration(swap.seconds)}\n${swap.effect}`;
  let nearest, least = 10;
  for (const m of marks) {
    const { x, y, w, h } = boxOf(m), distance = Math.hypot(px - clamp(px, x, x + w), py - clamp(py, y, y + h));
    if (distance <= least) [nearest, least] = [m, distance];
  }
  return nearest && describe(nearest);
}

function showTip(text, x, y) {
  tip.hidden = !text;
  tip.textContent = text;
  tip.style.left = `${clamp(x + 12, 0, canvas.clientWidth - tip.offsetWidth)}px`;
  tip.style.top = `${y + 16}px`;
}

function zoom(factor, x, y) {
  time.zoom(factor, x);
  rows.zoom(factor, y);
  draw();
}

function find() {
  const found = marks.filter(m => m.task === byId("find").value.trim()).sort((a, b) => a.number - b.number).pop();
  if (found) {
    const span = 5 * (found.end - found.start);
    time.show(found.start - 0.4 * span, span);
    rows.show(found.lane - rows.narrowest / 2, rows.narrowest);
  }
  draw();
  if (found) showTip(describe(found), boxOf(found).x, boxOf(found).y + 8);
}

let held;
const point = e => showTip(textAt(e.offsetX, e.offsetY), e.offsetX, e.offsetY);
canvas.onpointerdown = e => { held = e; point(e); };
canvas.onpointermove = e => {
  if (!e.buttons || !held) return point(e);
  const dx = e.clientX - held.clientX, dy = e.clientY - held.clientY;
  if (Math.hypot(dx, dy) < 4) return; // a tap wobbles
  time.drag(dx);
  rows.drag(dy);
  held = e;
  draw();
};
canvas.onpointerleave = e => { held = undefined; tip.hidden ||= e.pointerType === "mouse"; };
canvas.ondblclick = e => zoom(3, e.offsetX, e.offsetY);
byId("in").onclick = () => zoom(2);
byId("out").onclick = () => zoom(1 / 2);
byId("reset").onclick = () => { byId("find").value = ""; zoom(0); };
byId("find").oninput = find;
matchMedia("(prefers-color-scheme: dark)").onchange = draw;
new ResizeObserver(draw).observe(canvas); // a scroll bar that appears narrows it too
draw();

// Fetches the page afresh each second, and changes only what differs, so that the reader's
// selection, scroll position and opened details stay as they are.
"use strict";

const UTC_TIME = /(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g;

function localTime(date) {
  const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
  const clock = { hour: "2-digit", minute: "2-digit", second: "2-digit", hourCycle: "h23" };
  return date.toLocaleString("en-GB", { year, day: "numeric", month: "short", ...clock });
}

function localiseTimes(body) {
  const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    patchText(node, node.data.replace(UTC_TIME, (_, day, time) => localTime(new Date(`${day}T${time}Z`))));
  }
}

function patchText(node, text) {
  const old = node.data, shortest = Math.min(old.length, text.length);
  if (old === text) return;
  let start = 0, end = 0;
  while (start < shortest && old[start] === text[start]) start++;
  while (end < shortest - start && old.at(-1 - end) === text.at(-1 - end)) end++;
  node.replaceData(start, old.length - start - end, text.slice(start, text.length - end));
}

// A row is known by its name, since rows change places.
function keyOf(node) {
  const name = node.nodeName === "TR" ? node.querySelector("th[scope=row]")?.firstChild?.textContent : node.id;
  return `${node.nodeName} ${name ?? ""}`;
}

function patchAttributes(node, fresh) {
  for (const name of node.getAttributeNames())
    if (name !== "open" && !fresh.hasAttribute(name)) node.removeAttribute(name);
  for (const { name, value } of fresh.attributes)
    if (node.getAttribute(name) !== value) node.setAttribute(name, value);
}

function patch(node, fresh) {
  if (node.nodeType !== Node.ELEMENT_NODE) return patchText(node, fresh.data);
  patchAttributes(node, fresh);
  const spare = new Map();
  for (const child of node.childNodes) spare.set(keyOf(child), [...(spare.get(keyOf(child)) ?? []), child]);
  const children = [...fresh.childNodes].map((wanted) => {
    const child = spare.get(keyOf(wanted))?.shift();
    if (child) patch(child, wanted);
    return child ?? wanted;
  });
  for (const unwanted of [...spare.values()].flat()) unwanted.remove();
  let place = node.firstChild;
  for (const child of children) {
    // Moving a node would drop a selection within it, so those in its way move instead.
    while (place !== child && child.parentNode === node && child.contains(getSelection().anchorNode)) {
      const inTheWay = place;
      place = place.nextSibling;
      inTheWay.remove();
    }
    if (place === child) place = place.nextSibling;
    else node.insertBefore(child, place);
  }
}

function showLost(lastSeen) {
  const status = document.getElementById("status");
  document.getElementById("live").className = "stale lost";
  status.className = "fault";
  patchText(status.firstChild, "The monitor is not answering");
  patchText(document.getElementById("last-seen").firstChild, localTime(lastSeen));
}

async function refresh(lastSeen) {
  try {
    const response = await fetch(location.pathname, { signal: AbortSignal.timeout(5000) });
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html").getElementById("live");
    localiseTimes(fresh);  // which throws if a proxy has answered in the monitor's place
    patch(document.getElementById("live"), fresh);
    lastSeen = new Date();
  } catch {
    showLost(lastSeen);
  }
  setTimeout(refresh, 1000, lastSeen);
}

localiseTimes(document.body);
setTimeout(refresh, 1000, new Date());

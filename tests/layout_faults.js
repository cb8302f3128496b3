(leastFont) => {
  const faults = [], width = document.documentElement.clientWidth;
  if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, text = node.data.trim();
    const range = document.createRange();
    range.selectNodeContents(node);
    const box = range.getBoundingClientRect();
    if (!text || !box.width || !parent.checkVisibility()) continue;
    const frame = (parent.closest("td, th, section, .tile") ?? document.body).getBoundingClientRect();
    if (box.left < frame.left - 1 || box.right > Math.min(frame.right, width) + 1 || box.bottom > frame.bottom + 1)
      faults.push(`cut off: ${text}`);
    if (parseFloat(getComputedStyle(parent).fontSize) < leastFont) faults.push(`tiny: ${text}`);
    if (range.getClientRects().length > 1 + text.length / 5) faults.push(`squeezed: ${text}`);
  }
  for (const plot of document.querySelectorAll(".plot")) {
    const labels = [...plot.querySelectorAll("span")].map((s) => [s.textContent, s.getBoundingClientRect()]);
    labels.forEach(([text, a], i) => labels.slice(0, i).forEach(([other, b]) => {
      if (a.left < b.right && b.left < a.right && a.top < b.bottom - 2 && b.top < a.bottom - 2)
        faults.push(`labels collide: ${other} and ${text}`);
    }));
  }
  return faults;
}

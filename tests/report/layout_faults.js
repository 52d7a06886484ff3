// Every text on the page that lies outside its page, cell, card or plot, or on top of another.
() => {
  const faults = [], texts = [], root = document.documentElement;
  if (root.scrollWidth > root.clientWidth) faults.push(`the page is ${root.scrollWidth} px wide`);
  const add = (text, box, holder) => {
    if (!box.width || !text.trim()) return;
    texts.push({ text, box });
    for (const frame of [holder.closest(".plot, td, th, .card"), document.body].filter(Boolean)) {
      const { left, right, top, bottom } = frame.getBoundingClientRect();
      if (box.left < left - 1 || box.right > right + 1 || box.top < top - 2 || box.bottom > bottom + 2)
        faults.push(`"${text}" leaves its ${frame.className || frame.tagName}`);
    }
  };
  for (const label of document.querySelectorAll(".plot text"))
    add(label.textContent, label.getBoundingClientRect(), label);
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; (node = walker.nextNode()); ) {
    if (node.parentElement.closest("svg, script") || !node.parentElement.checkVisibility()) continue;
    const range = document.createRange();
    range.selectNode(node);
    for (const box of range.getClientRects()) add(node.data.slice(0, 40), box, node.parentElement);
  }
  texts.sort((a, b) => a.box.top - b.box.top);
  texts.forEach((a, n) => {
    for (let m = n + 1; m < texts.length && texts[m].box.top < a.box.bottom - 2; m++) {
      const b = texts[m];
      if (Math.min(a.box.right, b.box.right) - Math.max(a.box.left, b.box.left) > 1)
        faults.push(`"${a.text}" overlaps "${b.text}"`);
    }
  });
  for (const plot of document.querySelectorAll(".plot")) {
    const drawn = plot.querySelector(".main-svg")?.getBoundingClientRect().width;
    if (!(Math.abs(drawn - plot.clientWidth) <= 1)) faults.push(`a plot is ${drawn} px wide`);
    if (plot.querySelector(".nsewdrag")?.getBoundingClientRect().width < 110) faults.push("labels squeeze a plot");
  }
  return faults;
}

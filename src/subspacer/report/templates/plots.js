const plots = [...document.querySelectorAll(".plot")];

function draw(plot) {
  const width = plot.clientWidth;
  if (!width || plot.layout?.width === width) return;
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  Plotly.newPlot(plot, data, { ...layout, width }, { displayModeBar: false });
}

// A study of many designs has hundreds of plots. The later ones wait, so that the page responds.
let waiting;
function drawInTurn(some, atOnce) {
  clearTimeout(waiting);
  some.slice(0, atOnce).forEach(draw);
  if (some.length > atOnce) waiting = setTimeout(drawInTurn, 0, some.slice(atOnce), 1);
}

function layOutForPaper(printing) {
  document.documentElement.classList.toggle("paper", printing);
  drawInTurn(plots, printing ? plots.length : 24);
}

let folded = [];
addEventListener("beforeprint", () => {
  folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
  layOutForPaper(true);
});
addEventListener("afterprint", () => {
  for (const details of folded) details.open = false;
  layOutForPaper(false);
});
drawInTurn(plots, 24);
new ResizeObserver(() => drawInTurn(plots, 24)).observe(document.body);

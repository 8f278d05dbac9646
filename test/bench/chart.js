import * as Plot from '@observablehq/plot';
import { parseHTML } from 'linkedom';

/** An SVG of how many times as fast as its peer each piece of work is. */
export function chartOf(comparisons) {
  const bars = comparisons.map((row) => ({ ...row, label: `${row.work}, against ${row.peer}`.replaceAll('`', '') }));
  const marginLeft = Math.ceil(6.5 * Math.max(...bars.map(({ label }) => label.length)));
  const chart = Plot.plot({
    document: parseHTML('<html></html>').document,
    width: marginLeft + 430,
    marginLeft,
    marginRight: 50,
    marginBottom: 40,
    style: { background: 'white', color: '#222', fontSize: '12px' },
    x: {
      type: 'log',
      label: 'times as fast as the peer',
      ticks: [0.5, 1, 2, 10],
      tickFormat: (n) => `${n}×`,
      grid: true,
    },
    y: { domain: bars.map(({ label }) => label), label: null, tickSize: 0 },
    marks: [
      Plot.barX(bars, { y: 'label', x1: 1, x2: 'ratio', fill: ({ ratio }) => (ratio >= 1 ? '#336791' : '#c0603a') }),
      Plot.text(bars, {
        y: 'label',
        x: ({ ratio }) => Math.max(ratio, 1),
        text: ({ ratio }) => `${ratio.toFixed(ratio < 1 ? 2 : 1)}×`,
        dx: 6,
        textAnchor: 'start',
      }),
      Plot.ruleX([1]),
    ],
  });
  chart.setAttribute('xmlns', 'http://www.w3.org/2000/svg');
  return `${chart.outerHTML}\n`;
}

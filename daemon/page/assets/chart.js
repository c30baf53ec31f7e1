// SPDX-License-Identifier: GPL-2.0
// A trigger's hits: their rate over time, and what became of them.
import { getJson, triggerUrl, unlessRefused } from './api.js';
import { html, svg } from './dom.js';
import { note } from './widgets.js';
import { clock, count, lines, rate, seconds, sum } from './words.js';

const OUTCOMES = new Map([
	['captured', 'Counted, with its snapshot.'],
	['rate_limited', 'Over the trigger’s rate.'],
	['empty', 'The recorder had nothing: it was off, or had just been wiped.'],
	['lost', 'The ring buffer was full. Lower the rate, or raise memory_limit.'],
	['missed', 'The program was already running on that CPU.'],
	['filtered', 'Rejected by the filter. Not drawn.'],
]);
// A filter can reject a thousand hits for each one of interest, which would flatten the rest.
const DRAWN = [...OUTCOMES.keys()].filter(outcome => outcome !== 'filtered');
const WIDTH = 1000, HEIGHT = 100;

/** @typedef {Interval & { left: number, width: number }} Column */

/** @param {Interval} interval @param {string[]} kinds */
const rateOf = (interval, kinds) => sum(kinds.map(kind => interval.hits[kind])) / seconds(interval);

/** @param {number} value */
function roundUp(value) {
	const unit = 10 ** Math.floor(Math.log10(value));

	return unit * ([1, 1.5, 2, 3, 4, 6, 8].find(step => step * unit >= value) ?? 10);
}

/**
 * One shape for each outcome, stacked. A column is as wide as it was long, so area is hits.
 * @param {Column[]} columns
 * @param {number} top
 */
function layers(columns, top) {
	return DRAWN.map((outcome, index) => svg('path', {
		class: outcome,
		d: columns.filter(column => column.hits[outcome]).map(column => {
			const y = HEIGHT * (1 - rateOf(column, DRAWN.slice(0, index + 1)) / top);
			const height = HEIGHT * rateOf(column, [outcome]) / top;

			return `M${column.left} ${y}h${column.width}v${height}H${column.left}z`;
		}).join(''),
	}));
}

/** @param {Column} column */
function hoverArea(column) {
	const { start, end, hits } = column;

	return svg('rect.hover', { x: column.left, width: column.width, height: HEIGHT },
		svg('title', lines(`${clock(start)} to ${clock(end)}: ${rate(rateOf(column, DRAWN))}`,
			...DRAWN.map(outcome => hits[outcome] > 0 && `${count(hits[outcome])} ${outcome}`))));
}

/** @param {Interval[]} intervals */
function plot(intervals) {
	const { start } = intervals[0], { end } = intervals[intervals.length - 1];
	const scale = WIDTH / seconds({ start, end });
	const columns = intervals.map(interval => ({
		...interval,
		left: scale * seconds({ start, end: interval.start }),
		width: scale * seconds(interval),
	}));
	const peak = Math.max(...columns.map(column => rateOf(column, DRAWN)));
	const top = roundUp(peak || 1), middle = (Date.parse(start) + Date.parse(end)) / 2;

	return html('figure.chart',
		html('div.scale', html('span', rate(top)), html('span', '0')),
		svg('svg', {
			viewBox: `0 0 ${WIDTH} ${HEIGHT}`,
			preserveAspectRatio: 'none',
			role: 'img',
			'aria-label': `Hits a second. The peak is ${rate(peak)}.`,
		}, layers(columns, top), columns.map(hoverArea)),
		html('div.times',
			[clock(start), clock(middle), `${clock(end)} UTC`].map(time => html('span', time))));
}

/** @param {string} name @param {string?} window */
async function loadChart(name, window) {
	/** @type {{ intervals: Interval[] }} */
	const timeline = await getJson(triggerUrl(name, '/timeline', { window }));
	const intervals = timeline.intervals.filter(interval => seconds(interval) > 0);

	return intervals.length ? plot(intervals) : html('figure.chart');
}

/** @param {string} name @param {string?} window */
export const rateChart = (name, window) => unlessRefused(loadChart(name, window), note);

/** @param {Trigger} trigger */
export function outcomes(trigger) {
	const length = seconds(trigger.window);

	return html('ul.outcomes', [...OUTCOMES].map(([outcome, meaning]) => {
		const hits = trigger.hits[outcome];

		return html('li', { title: meaning, class: !hits && 'dim', 'data-key': outcome },
			html('span.swatch', { class: outcome }), html('b', count(hits)), ` ${outcome}`,
			hits > 0 && length > 0 && html('span.dim', ` · ${rate(hits / length)}`));
	}));
}

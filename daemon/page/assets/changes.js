// SPDX-License-Identifier: GPL-2.0
// The view of what changed: a recent window's paths against those of the time before it.
import { getJson, triggerUrl } from './api.js';
import { html } from './dom.js';
import { linkToPath } from './state.js';
import { choices, code, measure, note, pathTags, section, table } from './widgets.js';
import { count, period, sentence } from './words.js';

const DEFAULT_WINDOW = '5m', DEFAULT_BASELINE = '1h';
/** @type {Choice[]} */
const BASELINES = [['5m', '5m'], ['15m', '15m'], [null, DEFAULT_BASELINE]];
/** @type {[ChangeKind, string, string][]} */
const KINDS = [
	['appeared', 'Appeared', 'hit in the window, and not in the baseline'],
	['changed', 'Changed', 'their share of the hits moved'],
	['vanished', 'Vanished', 'hit in the baseline, and not since'],
];

/** @param {State} state @param {Change} row */
function changeRow(state, row) {
	// A path that vanished is not in the window any more.
	const path = linkToPath({ ...state, window: row.count ? state.window : null }, row);

	return html('tr', { 'data-key': `${row.id} ${row.group}` },
		html('td', html('span.about', html('a', { href: path }, code(row.site)), pathTags(row))),
		html('td', measure(row.baseline_share, ` · ${count(row.baseline_count)}`, 'weak')),
		html('td', measure(row.share, ` · ${count(row.count)}`)),
		html('td', html('a', { href: linkToPath(state, row, 'snapshots') }, 'snapshots')));
}

/** @param {State} state */
export function baselineChoices(state) {
	return html('div.controls', `The last ${state.window ?? DEFAULT_WINDOW} against a baseline of`,
		choices(state, 'baseline', 'Baseline', BASELINES));
}

/** @param {State} state @param {Trigger} trigger */
export async function changesView(state, trigger) {
	const { group, limit } = state;
	const window = state.window ?? DEFAULT_WINDOW, baseline = state.baseline ?? DEFAULT_BASELINE;
	/** @type {Diff} */
	const diff = await getJson(
		triggerUrl(trigger.name, '/diff', { window, baseline, group, limit }));
	const kinds = KINDS.filter(([kind]) => diff[kind].length);

	return [
		html('p.dim', `Window: ${period(diff.window)}. Baseline: ${period(diff.baseline)}.`),
		diff.note ? note(sentence(diff.note)) :
			!kinds.length && note('No path appeared, vanished or changed its share.'),
		kinds.map(([kind, title, meaning]) => section(title, meaning, html('div.changes',
			table(title, ['Path', 'Baseline', 'Window', 'Examples'],
				diff[kind].map(row => changeRow({ ...state, window }, row)))))),
	];
}

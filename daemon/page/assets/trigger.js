// SPDX-License-Identifier: GPL-2.0
// One trigger: its rate, its groups, and the chosen view of its paths.
import { getJson, triggerUrl, unlessRefused } from './api.js';
import { callstackNote, isLive, sourceBadge } from './capture.js';
import { baselineChoices, changesView } from './changes.js';
import { outcomes, rateChart } from './chart.js';
import { html } from './dom.js';
import { edgesView } from './edges.js';
import { exportLinks } from './exports.js';
import { groupList } from './groups.js';
import { pathsView } from './paths.js';
import { silence } from './silence.js';
import { snapshotsView } from './snapshots.js';
import { limitOf, linkTo } from './state.js';
import { choices, code, filterTag, note, section, warning } from './widgets.js';
import { duration, groupName, period } from './words.js';

const WINDOW_SECONDS = { '1m': 60, '5m': 300, '15m': 900, '1h': 3600, '6h': 21600, '24h': 86400 };
const LISTED_GROUPS = 6;

/**
 * @typedef {object} View
 * @property {string?} name
 * @property {string} label
 * @property {(state: State, trigger: Trigger) => Child | Promise<Child>} draw
 * @property {boolean} [outlivesWindow] It can have something to show after a quiet window.
 * @property {(status: Status, trigger: Trigger) => boolean} [offered]
 */

/** @type {View[]} */
const VIEWS = [
	{ name: null, label: 'Paths', draw: pathsView },
	{
		name: 'changes', label: 'What changed', draw: changesView, outlivesWindow: true,
		offered: isLive,
	},
	{ name: 'snapshots', label: 'Snapshots', draw: snapshotsView, outlivesWindow: true },
	{ name: 'edges', label: 'Edges', draw: edgesView, offered: (_, { edges }) => Boolean(edges) },
];

/** @param {State} state @param {Status} status */
export function windowChoices(state, status) {
	/** @type {Choice[]} */
	const kept = Object.entries(WINDOW_SECONDS)
		.filter(([, seconds]) => seconds <= (status.history_seconds ?? 0))
		.map(([window]) => [window, window]);

	return isLive(status) && choices(state, 'window', 'Window', [...kept, [null, 'since start']]);
}

/**
 * What stands beside a trigger's name.
 * @param {Identity} trigger
 * @param {Status} status
 */
export function definition({ name, on, by, source }, status) {
	return [
		on && on !== name && html('code.dim', on),
		by && html('span.dim', 'by ', code(by)),
		source !== status.source && sourceBadge(source),
	];
}

/** @type {(name: string, state: State, group: string?) => Promise<Trigger>} */
function load(name, { view, window, limit, sort }, group) {
	// Where `limit` leaves edges out, the graph must keep those that it marks.
	return getJson(triggerUrl(name, '',
		{ window, limit, group, sort: view === 'edges' ? sort : 'mispredicted' }));
}

/** @param {State} state @param {Status} status @param {Trigger} trigger */
function tabs(state, status, trigger) {
	const { group } = state, views = VIEWS.filter(view => view.offered?.(status, trigger) ?? true);

	return html('div.tabbar',
		choices(state, 'view', 'Views', views.map(view => [view.name, view.label]), 'nav.tabs'),
		group !== null && filterTag('group', groupName(group), linkTo(state, { group: null })),
		exportLinks(state, trigger));
}

/** @param {State} state @param {Trigger} trigger */
function groupsSection(state, trigger) {
	const limit = state.limit === null ? LISTED_GROUPS : limitOf(state);
	const remark = trigger.contrast?.length ?
		'and the line that decides each; choose one for all its lines' : 'choose one for its paths';

	return Boolean(trigger.groups?.length) &&
		section('Groups', remark, groupList(state, trigger, limit));
}

/** @param {State} state @param {Trigger} all */
async function chosenView(state, all) {
	const view = VIEWS.find(({ name }) => name === state.view), quiet = silence(state, all);

	if (!view)
		return note('There is no such view.');
	if (quiet && !view.outlivesWindow)
		return quiet;
	return view.draw(state, state.group === null ? all : await load(all.name, state, state.group));
}

/** @param {State} state @param {Status} status @param {Trigger} trigger */
async function details(state, status, trigger) {
	return [
		groupsSection(state, trigger),
		tabs(state, status, trigger),
		state.view === 'changes' && baselineChoices(state),
		await unlessRefused(chosenView(state, trigger), warning),
	];
}

/** @type {(name: string, state: State, status: Status) => Promise<Child>} */
async function body(name, state, status) {
	const live = isLive(status);
	const [trigger, chart] =
		await Promise.all([load(name, state, null), live && rateChart(name, state.window)]);

	if (!trigger.attached)
		return silence(state, trigger);
	return [
		trigger.source === 'callstack' && callstackNote(status),
		// A recording's clock need not be the calendar's.
		section('Hits', live ? period(trigger.window) : `in ${duration(trigger.window)}`,
			html('div.card', chart, outcomes(trigger),
				trigger.note && html('p.dim', trigger.note))),
		trigger.withheld ? silence(state, trigger) : await details(state, status, trigger),
	];
}

/** @param {State} state @param {Status} status */
export async function triggerPage(state, status) {
	const trigger = status.triggers.find(({ name }) => name === state.trigger);

	if (!trigger)
		return warning('No trigger is named ', code(state.trigger), '.');
	return [
		html('div.title', html('h1', code(trigger.name)), definition(trigger, status),
			windowChoices(state, status)),
		await unlessRefused(body(trigger.name, state, status), warning),
	];
}

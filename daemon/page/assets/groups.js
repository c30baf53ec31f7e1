// SPDX-License-Identifier: GPL-2.0
// A trigger's groups, each with the lines that decide it and the evidence for them.
import { html } from './dom.js';
import { linkTo, linkToMore, NO_PATH } from './state.js';
import { badge, bar, code, measure, sourceLine } from './widgets.js';
import { count, counted, groupName, percent, placeDetails, placeText, sum } from './words.js';

const ROLES = new Map([
	['origin', ['origin', 'The group’s value began here.']],
	['differs', ['differs', 'The groups go different ways here.']],
	['passes_on', ['passes it on', 'A caller that hands the value up.']],
	['leads_there', ['leads there', 'On the way to the event.']],
]);

/**
 * Without a comparison there is no second bar: one at 0% would claim it.
 * @param {Contrast} row
 */
function evidence(row) {
	const own = ` of ${counted(row.snapshots, 'snapshot')} here`;

	if (row.elsewhere === undefined) {
		return html('div.evidence', measure(row.in_group, own, 'weak'),
			html('div.dim', badge('not compared', 'caution'), ' no other group reaches it'));
	}
	return html('div.evidence', measure(row.in_group, own, 'decides'),
		measure(row.elsewhere, ` of ${count(row.elsewhere_snapshots ?? 0)} elsewhere`, 'weak'));
}

/** @param {Contrast} row */
function decidingLine(row) {
	const [role, meaning] = ROLES.get(row.role) ?? [];

	return html('li.deciding', { class: row.basis },
		html('div.condition',
			html('div.where', sourceLine(row.at),
				html('code.place', { title: placeDetails(row.at) }, placeText(row.at)),
				html('b.direction', row.taken ? 'taken' : 'not taken'),
				role && badge(role, '', meaning)),
			row.text && html('code.text', row.text.trim())),
		evidence(row));
}

/** @param {State} state @param {Group} row @param {Contrast[]} contrast @param {number} total */
function groupRow(state, { group, count: hits }, contrast, total) {
	const chosen = group === state.group, lines = contrast.filter(row => row.group === group);
	const link = {
		href: linkTo(state, { ...NO_PATH, group: chosen ? null : group }),
		'aria-current': chosen,
		title: chosen ? 'Show all groups again' : 'Show only this group',
	};

	return html('li.row', { 'data-key': group, class: chosen && 'chosen' },
		html('a.name', link, code(groupName(group)),
			html('span.dim', `${count(hits)} · ${percent(hits / total)}`), bar(hits / total)),
		lines.length > 0 && html('ol', (chosen ? lines : lines.slice(0, 1)).map(decidingLine)));
}

/**
 * The first `limit` groups, and the chosen one.
 * @param {State} state
 * @param {Trigger} trigger
 * @param {number} limit
 */
export function groupList(state, { groups = [], contrast = [] }, limit) {
	const total = sum(groups.map(row => row.count));
	const shown = groups.filter((row, index) => index < limit || row.group === state.group);
	const rest = groups.length - shown.length;

	return [
		html('ul.groups', { 'data-list': '', class: !contrast.length && 'plain' },
			shown.map(row => groupRow(state, row, contrast, total))),
		rest > 0 && html('a.more', { href: linkToMore(state) }, counted(rest, 'rarer group')),
	];
}

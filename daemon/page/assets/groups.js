// SPDX-License-Identifier: GPL-2.0
// A trigger's groups, each with the lines that decide it and the evidence for them.
import { html } from './dom.js';
import { linkTo, linkToMore, NO_PATH } from './state.js';
import { badge, bar, code, measure } from './widgets.js';
import {
	count, counted, groupName, lineText, percent, placeDetails, placeText, sum, viaText,
} from './words.js';

// With fewer snapshots on either side, a perfect split is well within chance.
const FEW_SNAPSHOTS = 5;
const ROLES = new Map([
	['origin', ['begins here', 'The group’s value began here.']],
	['differs', ['groups part here', 'The groups go different ways here.']],
	['passes_on', ['passes it on', 'A caller that hands the value up.']],
	['leads_there', ['on the way', 'It leads to the event, and may not be its cause.']],
	['aftermath', ['came after', 'The decision lies further back than the history reaches.']],
]);

/**
 * Without a comparison there is no second bar: one at 0% would claim it.
 * @param {Contrast} row
 */
function evidence(row) {
	const own = ` here, in ${counted(row.snapshots, 'snapshot')}`;

	if (row.elsewhere === undefined) {
		return html('div.evidence', measure(row.in_group, own, 'weak'),
			html('div.dim', badge('not compared', 'caution'), ' no other group reaches it'));
	}
	return html('div.evidence', measure(row.in_group, own, 'decides'),
		measure(row.elsewhere, ` of ${count(row.elsewhere_snapshots)} elsewhere`, 'weak'));
}

/** @param {Contrast} row */
function decidingLine(row) {
	const [role, meaning] = ROLES.get(row.role) ?? [];
	const line = lineText(row.at), place = placeText(row.at);
	const few = Math.min(row.snapshots, row.elsewhere_snapshots || Infinity) < FEW_SNAPSHOTS;

	return html('li.deciding', { class: row.basis },
		html('div.condition',
			html('div.where', html('code.line', line || place),
				html('b.direction', row.taken ? 'taken' : 'not taken'),
				role && badge(role, '', meaning), few && badge('too few to rely on', 'caution')),
			line && html('code.dim', { title: placeDetails(row.at) }, place, viaText(row.at)),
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

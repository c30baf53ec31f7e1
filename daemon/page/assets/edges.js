// SPDX-License-Identifier: GPL-2.0
// The view of single branches, counted over whole snapshots.
import { html } from './dom.js';
import { branchCells } from './listing.js';
import { branchKey } from './steps.js';
import { choices, groupTag, note, section, sourceLine, table } from './widgets.js';
import { count, percent } from './words.js';

/** @type {Choice[]} */
const ORDERS = [[null, 'count'], ['mispredicted', 'mispredicted'], ['cycles', 'cycles']];

/** @param {Edge} edge @param {boolean} hasLines */
function edgeRow(edge, hasLines) {
	const { mispredicted, cycles } = edge;

	return html('tr', { 'data-key': branchKey(edge) + edge.group }, branchCells(edge),
		hasLines && html('td', sourceLine(edge.from)),
		edge.group !== undefined && html('td', groupTag(edge.group)),
		html('td.number', count(edge.count)),
		html('td.number.mispredict', mispredicted > 0 && `✗ ${percent(mispredicted / edge.count)}`),
		html('td.number', cycles !== undefined && count(Math.round(cycles / edge.timed))));
}

/** @param {State} state @param {Trigger} trigger */
export function edgesView(state, { edges, groups }) {
	if (!edges)
		return note('Call stacks have no edges.');

	const hasLines = edges.some(edge => edge.from?.line);
	const headings = ['Type', 'Branch', hasLines && 'Line', groups && 'Group', '#Count',
		'#Mispredicted', '#Mean cycles'];

	return section('Edges', 'the taken branches of whole snapshots, not only of paths',
		html('div.controls', 'Order by', choices(state, 'sort', 'Order', ORDERS)),
		table('Edges', headings, edges.map(edge => edgeRow(edge, hasLines))));
}

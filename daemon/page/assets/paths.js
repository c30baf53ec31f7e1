// SPDX-License-Identifier: GPL-2.0
// The view of paths: their list, their flow graph, and the chosen one in full.
import { html } from './dom.js';
import { flowGraph } from './flow.js';
import { listing } from './listing.js';
import { limitOf, linkTo, linkToMore, linkToPath } from './state.js';
import { decidingLines, mispredictShares, stepsOf } from './steps.js';
import { bar, code, groupTag, note, pathTags, section } from './widgets.js';
import { count, counted, percent } from './words.js';

const DRAWN_PATHS = 6;
// A stray history, as after a context switch, would take as much room as one that matters.
const STRAY_SHARE = 0.01;

/**
 * A long name gives way, and the offset that tells its sites apart stays.
 * @param {string} site
 */
function shortSite(site) {
	const [name, offset] = site.split(/(?=\+0x[0-9a-f]+$)/);

	return html('code.site', { title: site }, html('span', name), offset);
}

/** @param {State} state @param {Trigger} trigger @param {Path} chosen */
function pathList(state, { paths, groups, totals }, chosen) {
	const total = groups?.find(row => row.group === state.group)?.count ?? totals.snapshots;
	const rows = paths.map(path => html('li', { 'data-key': `${path.id} ${path.group}` },
		html('a', { href: linkToPath(state, path), 'aria-current': path === chosen },
			shortSite(path.site), html('span.number', count(path.count)),
			html('span.about', pathTags(path)),
			html('span.number.dim', percent(path.count / total)), bar(path.count / total))));

	return html('div.paths', html('ol', { 'data-list': '', 'aria-label': 'Paths' }, rows),
		paths.length >= limitOf(state) &&
			html('a.more', { href: linkToMore(state) }, 'Rarer paths'));
}

/**
 * @param {State} state
 * @param {Path} path
 * @param {Contrast[]} deciding
 * @param {Mispredicts} mispredicts
 */
function pathDetails(state, path, deciding, mispredicts) {
	const own = deciding.filter(row => row.group === path.group);
	const isOutOfSight = own.length > 0 && !stepsOf(path, own).some(step => step.decides);

	return html('section.path',
		html('div.heading', html('h2', 'Path ', code(path.id)),
			html('span.dim', `${counted(path.count, 'hit')} at `, code(path.site)),
			groupTag(path.group), path.mended !== undefined &&
				html('span.dim', `${count(path.mended)} of them cut short by an interrupt`),
			html('a.action', { href: linkToPath(state, path, 'snapshots') }, 'Example snapshots')),
		listing(path, deciding, step => {
			const share = mispredicts(step, [path.group]);

			return share > 0 && `✗ ${percent(share)} mispredicted`;
		}),
		isOutOfSight && note('The group’s deciding line is not among these branches. ',
			'The example snapshots reach further back.'));
}

/**
 * @param {Path[]} paths The most frequent first.
 * @param {Path} chosen
 */
function pathsToDraw(paths, chosen) {
	const most = new Map([...paths].reverse().map(path => [path.group, path.count]));
	const frequent = paths.filter(path => path.count >= STRAY_SHARE * Number(most.get(path.group)));

	return [...new Set([...frequent.slice(0, DRAWN_PATHS), chosen])];
}

/** @param {State} state */
function missingPath(state) {
	return note('The path ', code(state.path), ' is not among those listed for this window. ',
		html('a', { href: linkTo(state, { view: 'snapshots' }) }, 'Look for its snapshots'), '.');
}

/** @param {State} state @param {Trigger} trigger */
export function pathsView(state, trigger) {
	const { paths, max_undercount: undercount = 0 } = trigger;

	if (!paths.length)
		return note('No path of this group was counted in this window.');

	const wanted = paths.find(({ id, group }) =>
		id === state.path && (state.path_group === null || group === state.path_group));
	const chosen = wanted ?? paths[0];
	const drawn = pathsToDraw(paths, chosen);
	const deciding = decidingLines(trigger), mispredicts = mispredictShares(trigger.edges);
	const marked = deciding.filter(row => drawn.some(path => path.group === row.group));
	const steps = new Map(drawn.map(path => [path, stepsOf(path, marked)]));
	const remark = `of ${counted(drawn.length, 'path')}; choose a rarer one to add it`;

	return [
		state.path !== null && !wanted && missingPath(state),
		undercount > 0 && note(`A table was full: a count may be ${count(undercount)} too low.`),
		section('Flow', paths.length > drawn.length && remark, html('div.split',
			pathList(state, trigger, chosen),
			flowGraph(state, trigger, steps, chosen, mispredicts))),
		pathDetails(state, chosen, deciding, mispredicts),
	];
}

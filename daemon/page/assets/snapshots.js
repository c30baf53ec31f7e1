// SPDX-License-Identifier: GPL-2.0
// The view of whole snapshots. They stand still while they are being read.
import { getJson, triggerUrl } from './api.js';
import { html } from './dom.js';
import { listing } from './listing.js';
import { linkTo, linkToPath, NO_PATH } from './state.js';
import { decidingLines } from './steps.js';
import { code, filterTag, groupTag, note, section } from './widgets.js';
import { counted, phrases } from './words.js';

const LIMIT = 20;

/** @type {{ url: string, snapshots: Snapshot[] }?} */
let held = null;

export function releaseSnapshots() {
	held = null;
}

/** @param {State} state @param {string} name */
async function load({ path, path_group: pathGroup, group }, name) {
	const url = triggerUrl(name, '/snapshots', { path, group: pathGroup ?? group, limit: LIMIT });

	if (held?.url !== url || !held.snapshots.length)
		held = { url, snapshots: (await getJson(url)).snapshots };
	return held.snapshots;
}

/** @param {Snapshot} snapshot */
function summary({ time, site, group, comm, pid, cpu, frames, branches = [] }) {
	return html('summary', time && code(time.replace('T', ' ').replace('Z', '')),
		code(site), groupTag(group), comm !== undefined && html('code.comm', comm),
		html('span.dim', phrases(pid !== undefined && `pid ${pid}`,
			cpu !== undefined && `CPU ${cpu}`,
			frames ? counted(frames.length, 'frame') :
				counted(branches.length, 'branch', 'branches'))));
}

/** @param {State} state @param {Snapshot} snapshot @param {Contrast[]} deciding */
function whole(state, snapshot, deciding) {
	const href = linkToPath(state, { id: snapshot.path, group: snapshot.group });

	return [
		summary(snapshot),
		listing(snapshot, deciding, step => step.mispredicted && '✗ mispredicted'),
		html('a.more', { href }, 'Its path, ', code(snapshot.path)),
	];
}

/** @param {State} state @param {Trigger} trigger */
export async function snapshotsView(state, trigger) {
	const snapshots = await load(state, trigger.name), deciding = decidingLines(trigger);
	const rows = snapshots.map((snapshot, index) => html('details',
		{ 'data-key': `${snapshot.time} ${snapshot.cpu}`, open: index === 0 },
		whole(state, snapshot, deciding)));

	return section('Snapshots', 'the latest that were kept, whatever the window; times are UTC',
		html('div.controls', html('button', { 'data-action': 'newest' }, 'Load the newest'),
			state.path !== null && filterTag('path', state.path, linkTo(state, NO_PATH))),
		rows.length ? html('div.snapshots', { 'data-list': '' }, rows) :
			note('No such snapshot is kept. One will appear here at the next hit.'));
}

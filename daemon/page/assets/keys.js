// SPDX-License-Identifier: GPL-2.0
// In an element with data-list, the arrow keys, j and k move from row to row.

const STEPS = new Map([['ArrowDown', 1], ['j', 1], ['ArrowUp', -1], ['k', -1]]);
const FOCUSABLE = 'a, summary';

/** @param {KeyboardEvent} event */
export function moveInList(event) {
	const target = /** @type {Element} */ (event.target);
	const step = STEPS.get(event.key), list = target.closest('[data-list]');

	if (!step || !list || !target.matches(FOCUSABLE) || event.altKey || event.ctrlKey ||
		event.metaKey)
		return;

	const rows = [...list.children];
	const row = rows[rows.findIndex(each => each.contains(target)) + step];
	const next = row?.matches(FOCUSABLE) ? row : row?.querySelector(FOCUSABLE);

	event.preventDefault();
	if (next instanceof HTMLElement)
		next.focus();
}

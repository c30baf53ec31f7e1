// SPDX-License-Identifier: GPL-2.0
// Merges paths into one graph without cycles, in which all of them end at the hook.
import { sameFunction } from './steps.js';

/**
 * @typedef {object} Stop A step that paths share.
 * @property {Step?} step The hook has none.
 * @property {Path[]} paths
 * @property {Map<Stop, Path[]>} next
 * @property {Set<Stop>} previous
 * @typedef {Stop[]} Box A series of stops in one function, with no fork between them.
 */

/** @type {(step: Step?) => Stop} */
const newStop = step => ({ step, paths: [], next: new Map(), previous: new Set() });

/** @param {Stop} start */
function stopsFrom(start) {
	const reached = new Set([start]);

	for (const stop of reached)
		stop.next.forEach((_, next) => reached.add(next));
	return reached;
}

/**
 * Reusing a stop that follows `later` would close a cycle, so a loop is unrolled.
 * @param {Stop} later
 * @param {Step} step
 * @param {Set<Stop>} stops
 */
function stopBefore(later, step, stops) {
	const following = stopsFrom(later);

	return [...later.previous, ...stops]
		.find(stop => stop.step?.key === step.key && !following.has(stop)) ?? newStop(step);
}

/** @param {Path} path @param {Step[]} steps @param {Stop} hook @param {Set<Stop>} stops */
function addPath(path, steps, hook, stops) {
	let later = hook;

	hook.paths.push(path);
	for (const step of [...steps].reverse()) {
		const stop = stopBefore(later, step, stops);

		stops.add(stop);
		stop.paths.push(path);
		stop.next.set(later, [...stop.next.get(later) ?? [], path]);
		later.previous.add(stop);
		later = stop;
	}
}

/**
 * The stop above this one in its box, if there is one.
 * @param {Stop} stop
 */
function stopAbove({ step, paths, previous }) {
	const [above] = previous;
	const joined = previous.size === 1 && above.next.size === 1 && step?.kind !== 'frame' &&
		sameFunction(above.step?.from, step?.from) && above.paths.length === paths.length;

	return joined ? above : null;
}

/** @type {(last: Stop) => Box} */
function boxEndingAt(last) {
	const above = stopAbove(last);

	return above ? [...boxEndingAt(above), last] : [last];
}

/**
 * Returns the boxes, the hook's first, and the arrows between their indices.
 * @param {Map<Path, Step[]>} paths
 */
export function mergePaths(paths) {
	const hook = newStop(null), stops = new Set([hook]);

	paths.forEach((steps, path) => steps.length && addPath(path, steps, hook, stops));

	const inner = new Set([...stops].map(stopAbove));
	const lasts = [...stops].filter(stop => !inner.has(stop)), boxes = lasts.map(boxEndingAt);
	const arrows = lasts.flatMap((last, from) => [...last.next].map(([next, shared]) =>
		({ from, to: boxes.findIndex(box => box[0] === next), paths: shared })));

	return { boxes, arrows };
}

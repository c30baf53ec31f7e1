// SPDX-License-Identifier: GPL-2.0
// Stacks boxes above the hook's, and routes the arrows between them.
//
// Each box is in the layer above its highest successor. An arrow has a slot of its own in each
// layer that it crosses, so it never runs behind a box. Layers decide only what is above what:
// everything then drops as far as it can. Levels count up from the bottom.
import { sum } from './words.js';

const MARGIN = 14, COLUMN_GAP = 20, STRAIGHT_GAP = 16, BEND_GAP = 44, PORT_GAP = 4;
// How far from a box's left side its arrows meet it. Boxes of any width then line up.
const SPINE = 36;
const ALIGNING_ROUNDS = 3;

/**
 * @typedef {{ width: number, height: number }} Size
 * @typedef {{ from: number, to: number, width: number }} Arrow Its ends are indices of boxes.
 * @typedef {Size & { x: number, top: number, above: Link[], below: Link[] }} Item A box or a slot.
 * @typedef {object} Link An arrow's way from one layer to the next.
 * @property {Item} upper
 * @property {Item} lower
 * @property {number} width
 * @property {number} startX
 * @property {number} endX
 * @property {number} top The level at which it starts to bend.
 * @property {number} bottom
 */

/** @type {(size: Size) => Item} */
const newItem = ({ width, height }) => ({ width, height, x: 0, top: 0, above: [], below: [] });

/** @param {Item} item */
const inset = item => Math.min(SPINE, item.width / 2);

/** @param {Item} item */
const spine = item => item.x + inset(item);

/** @param {number} boxes @param {Arrow[]} arrows */
function layerNumbers(boxes, arrows) {
	/** @type {number[]} */
	const known = [];
	/** @type {(box: number) => number} */
	const layerOf = box => {
		known[box] = known[box] ?? Math.max(0,
			...arrows.filter(({ from }) => from === box).map(({ to }) => layerOf(to) + 1));
		return known[box];
	};

	return Array.from({ length: boxes }, (_, box) => layerOf(box));
}

/**
 * Joins each of the stops to the next.
 * @param {Item[]} stops
 * @param {number} width
 */
function join(stops, width) {
	return stops.slice(1).map((lower, i) => {
		const link = { upper: stops[i], lower, width, startX: 0, endX: 0, top: 0, bottom: 0 };

		link.upper.below.push(link);
		lower.above.push(link);
		return link;
	});
}

/** @param {Item} item */
const leftmostBelow = item => Math.min(...item.below.map(link => spine(link.lower)));

/**
 * Of those that want to stand on this item.
 * @param {Item} item
 */
const leftmostAbove = item => Math.min(...item.above
	.filter(({ upper }) => leftmostBelow(upper) === spine(item)).map(({ upper }) => spine(upper)));

/**
 * Moves each item to the right, until it is clear of its neighbour and in line with another.
 * @param {Item[]} layer
 * @param {(item: Item) => number} wanted The other's spine; infinite if there is none.
 */
function align(layer, wanted) {
	let free = MARGIN;

	for (const item of layer) {
		const x = wanted(item) - inset(item);

		item.x = Math.max(item.x, free, Number.isFinite(x) ? x : 0);
		free = item.x + item.width + COLUMN_GAP;
	}
}

/** @param {Item[][]} layers */
function placeAcross(layers) {
	for (const layer of layers)
		align(layer.sort((a, b) => leftmostBelow(a) - leftmostBelow(b)), leftmostBelow);
	for (let round = 0; round < ALIGNING_ROUNDS; round++) {
		[...layers].reverse().forEach(layer => align(layer, leftmostAbove));
		layers.forEach(layer => align(layer, leftmostBelow));
	}
}

/**
 * Spreads the links that meet one side of an item, in the order of their other ends.
 * @param {Item} item
 * @param {Link[]} links
 * @param {'startX' | 'endX'} port
 * @param {'upper' | 'lower'} otherEnd
 */
function assignPorts(item, links, port, otherEnd) {
	links.sort((a, b) => spine(a[otherEnd]) - spine(b[otherEnd]));

	const width = sum(links.map(link => link.width + PORT_GAP)) - PORT_GAP;
	let x = Math.min(spine(item) - (links[0]?.width ?? 0) / 2, item.x + item.width - width);

	for (const link of links) {
		link[port] = x + link.width / 2;
		x += link.width + PORT_GAP;
	}
}

/**
 * Widens the lowest box until all that leads to it can come straight down.
 * @param {Item} base
 */
function widen(base) {
	for (const link of base.above) {
		link.endX = link.startX;
		base.width = Math.max(base.width, link.upper.x + link.upper.width - base.x);
	}
}

/** @param {Link} link */
const span = ({ startX, endX, width }) =>
	({ x: Math.min(startX, endX) - width / 2, width: Math.abs(startX - endX) + width });

/**
 * Returns the highest level.
 * @param {Item[][]} layers
 */
function drop(layers) {
	/** @type {{ x: number, width: number, top: number }[]} */
	const placed = [];
	/** @param {{ x: number, width: number }} extent */
	const floor = ({ x, width }) => Math.max(MARGIN, ...placed.filter(other =>
		other.x < x + width + PORT_GAP && x < other.x + other.width + PORT_GAP)
		.map(other => other.top));

	for (const layer of layers) {
		const links = layer.flatMap(item => item.below);
		// A box keeps its distance from one below, even where no link joins them.
		const lowest = layer.map(item => item.below.length ? floor(item) + STRAIGHT_GAP : 0);

		for (const link of links) {
			const bends = Math.abs(link.startX - link.endX) > SPINE;

			link.bottom = floor(span(link));
			link.top = link.bottom + (bends ? BEND_GAP : STRAIGHT_GAP);
		}
		placed.push(...links.map(link => ({ ...span(link), top: link.top })));
		layer.forEach((item, i) => item.top = Math.max(floor(item), lowest[i]) + item.height);
		placed.push(...layer);
	}
	return Math.max(...placed.map(({ top }) => top));
}

/**
 * An SVG path.
 * @param {Link[]} links
 * @param {number} height
 */
function route(links, height) {
	const [first] = links;
	const curves = links.map(({ lower, startX, endX, top, bottom }) => {
		const middle = height - (top + bottom) / 2;

		return `V${height - top}C${startX} ${middle} ${endX} ${middle} ${endX} ${height - bottom}` +
			`V${height - lower.top}`;
	});

	return `M${first.startX} ${height - first.upper.top + first.upper.height}${curves.join('')}`;
}

/**
 * All arrows must lead on to the first box, and form no cycle.
 * @param {Size[]} boxes
 * @param {Arrow[]} arrows
 */
export function layOut(boxes, arrows) {
	const items = boxes.map(newItem), numbers = layerNumbers(boxes.length, arrows);
	const layers = Array.from({ length: Math.max(...numbers) + 1 },
		(_, layer) => items.filter((item, box) => numbers[box] === layer));
	const ways = arrows.map(({ from, to, width }) => {
		const crossed = layers.slice(numbers[to] + 1, numbers[from]).reverse();
		const slots = crossed.map(() => newItem({ width, height: 0 }));

		crossed.forEach((layer, i) => layer.push(slots[i]));
		return join([items[from], ...slots, items[to]], width);
	});

	placeAcross(layers);
	for (const item of layers.flat()) {
		assignPorts(item, item.below, 'startX', 'lower');
		assignPorts(item, item.above, 'endX', 'upper');
	}
	widen(items[0]);

	const height = drop(layers) + MARGIN;

	return {
		width: Math.max(...layers.flat().map(item => item.x + item.width)) + MARGIN,
		height,
		frames: items.map(item =>
			({ x: item.x, y: height - item.top, width: item.width, height: item.height })),
		routes: ways.map(links => route(links, height)),
	};
}

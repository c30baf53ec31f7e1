// SPDX-License-Identifier: GPL-2.0
// Draws the page for its URL, again and again.
import { get, getJson, NeedsToken, Refusal, unlessRefused, Unreachable } from './api.js';
import { captureAlerts, captureSummary, triggerLinks } from './capture.js';
import { html, part, show } from './dom.js';
import { overviewPage } from './overview.js';
import { currentState } from './state.js';
import { tokenForm } from './token.js';
import { triggerPage } from './trigger.js';
import { badge, code, warning } from './widgets.js';
import { clock, phrases } from './words.js';

const MIN_INTERVAL_MS = 2000, MAX_INTERVAL_MS = 20000;
// The page waits this many times as long as a refresh took, so it cannot keep a daemon busy.
const BACKOFF = 4;

let latest = 0, timer = 0, answeredAt = 0, paused = false;

/** @type {() => Promise<string?>} */
const illnessOfCapture = () => unlessRefused(
	get('healthz').then(() => /** @type {string?} */ (null)), reason => reason);

/**
 * Returns a function that draws what was loaded.
 * @param {State} state
 */
async function load(state) {
	/** @type {Status} */
	const status = await getJson('api/v1/status');
	const [illness, page] = await Promise.all([
		illnessOfCapture(), (state.trigger === null ? overviewPage : triggerPage)(state, status),
	]);

	return () => {
		answeredAt = Date.now();
		document.title = phrases(state.trigger, `brbed on ${location.host}`);
		document.body.classList.remove('stale');
		show('#capture', captureSummary(status, illness));
		show('#alerts', captureAlerts(status, illness));
		show('#triggers', triggerLinks(state, status));
		show('main', page);
	};
}

function askForToken() {
	const isNew = !document.querySelector('#token');

	document.body.classList.remove('stale');
	['#capture', '#alerts', '#triggers'].forEach(selector => show(selector));
	show('main', tokenForm());
	if (isNew)
		part('#token').focus();
}

/**
 * What was shown stays: it may be the last that is known of the host.
 * @param {Error} error
 */
function showFailure(error) {
	const silent = error instanceof Unreachable;

	document.body.classList.add('stale');
	show('#capture', badge('no answer', 'bad'));
	show('#alerts', warning(
		html('strong', silent ? 'The daemon does not answer: ' : 'The page cannot be updated: '),
		`${error.message}. `, answeredAt > 0 && `What you see is from ${clock(answeredAt)} UTC. `,
		!paused && 'The page keeps trying. ',
		'On the host, see ', code('systemctl status brbed'), '.'));
	if (!silent && !(error instanceof Refusal))
		console.error(error);
}

function refreshWhenSeen() {
	if (document.hidden)
		timer = setTimeout(refreshWhenSeen, MIN_INTERVAL_MS);
	else
		refresh({ routine: true });
}

// Pausing stops only the routine refreshes: links still work.
export async function refresh({ routine = false } = {}) {
	const turn = ++latest, started = performance.now();

	clearTimeout(timer);
	if (!routine)
		part('main').setAttribute('aria-busy', 'true');

	const draw = await load(currentState())
		.catch(error => error instanceof NeedsToken ? askForToken : () => showFailure(error));
	const wait = Math.min(BACKOFF * (performance.now() - started), MAX_INTERVAL_MS);

	// A slow answer must not replace the view that the reader has moved on to.
	if (turn !== latest || (routine && paused))
		return;
	draw();
	part('main').removeAttribute('aria-busy');
	if (!paused)
		timer = setTimeout(refreshWhenSeen, Math.max(wait, MIN_INTERVAL_MS));
}

export function togglePause() {
	paused = !paused;
	part('#pause').setAttribute('aria-pressed', String(paused));
	if (paused)
		clearTimeout(timer);
	else
		refresh();
}

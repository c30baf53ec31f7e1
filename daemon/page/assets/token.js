// SPDX-License-Identifier: GPL-2.0
// Asks for the token of a daemon that has a token_file.
import { hasToken } from './api.js';
import { html } from './dom.js';
import { code, warning } from './widgets.js';

export function tokenForm() {
	return html('form.token',
		html('h1', 'This daemon needs its token'),
		html('p', 'It is the text of the file that ', code('token_file'),
			' names. This tab keeps it until it is closed, and no link holds it.'),
		html('div.controls', html('label', { for: 'token' }, 'Token'),
			html('input', { id: 'token', type: 'password', autocomplete: 'off', required: true }),
			html('button', 'Open')),
		hasToken() && warning('The daemon refused that token.'));
}

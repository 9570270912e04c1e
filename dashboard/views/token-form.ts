import { h, type View } from '../dom.ts';
import { forgetFeeds } from '../feeds.ts';
import { token } from '../preferences.ts';
import { code, note, notice } from './parts.ts';

function useToken(value: string | null): void {
  token.set(value);
  forgetFeeds();
}

function submit(event: Event): void {
  event.preventDefault();
  const field = document.getElementById('token');
  if (field instanceof HTMLInputElement) useToken(field.value.trim());
}

export const tokenForm = (): View =>
  h(
    'form',
    { class: 'panel token', onsubmit: submit },
    h('h1', {}, 'This service needs a token'),
    token.get() && notice('bad', 'That token was refused.'),
    h('label', { for: 'token' }, 'Token'),
    h('input', {
      id: 'token',
      type: 'password',
      autocomplete: 'off',
      required: true,
      // Anything else cannot be sent in a header.
      pattern: '[ -~]+',
      title: 'Printable ASCII characters',
    }),
    h('button', { type: 'submit' }, 'Open the dashboard'),
    note(
      'Use ',
      code('PODVIGIL_TOKEN'),
      ', or a Kubernetes token if the service takes those. It is kept until this tab is closed.',
    ),
  );

export const forgetTokenButton = (): View =>
  h('button', { type: 'button', onclick: () => useToken(null) }, 'Forget token');

import { forgetFeeds } from '../feeds.ts';
import { Note, Notice } from '../parts/layout.tsx';
import { token } from '../preferences.ts';

function changeToken(value: string | null): void {
  token.set(value);
  forgetFeeds();
}

function submit(event: Event): void {
  event.preventDefault();
  const field = document.getElementById('token');
  if (field instanceof HTMLInputElement) changeToken(field.value.trim());
}

export const TokenForm = () => (
  <form class="panel token" onSubmit={submit}>
    <h1>This service needs a token</h1>
    {token.get() && <Notice tone="bad" title="That token was refused." />}
    <label for="token">Token</label>
    {/* Anything else cannot be sent in a header. */}
    <input
      id="token"
      type="password"
      autocomplete="off"
      required
      pattern="[ -~]+"
      title="Printable ASCII characters"
    />
    <button type="submit">Open the dashboard</button>
    <Note>
      Use <code>PODVIGIL_TOKEN</code>, or a Kubernetes token if the service takes those. It is kept until this
      tab is closed.
    </Note>
  </form>
);

export const ForgetToken = () => (
  <button type="button" onClick={() => changeToken(null)}>
    Forget token
  </button>
);

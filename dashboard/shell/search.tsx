import { useLayoutEffect, useRef } from 'preact/hooks';
import { href, type Place } from '../route.ts';

/** Each search is a scan by the service, so it waits for a pause in the typing. */
const TYPING_PAUSE_MS = 200;

export function focusSearch(event: KeyboardEvent): void {
  const search = document.getElementById('search');
  if (event.key !== '/' || !search || event.target === search || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  search.focus();
}

export function Search({ place: { page, filters } }: { place: Place }) {
  const field = useRef<HTMLInputElement>(null);
  const typing = useRef<number | undefined>(undefined);
  const text = (page === '' && filters.name) || '';
  useLayoutEffect(() => {
    if (field.current && field.current.value !== text) field.current.value = text;
  }, [text]);

  function search(name: string) {
    // One step for Back to undo, however many letters follow.
    history[text ? 'replaceState' : 'pushState'](
      null,
      '',
      href('', { ...(page === '' && { pool: filters.pool, since: filters.since }), name }),
    );
    // At once, so that no letter can be typed between the URL and the draw.
    dispatchEvent(new Event('hashchange'));
  }
  return (
    <search>
      <input
        id="search"
        ref={field}
        type="search"
        aria-label="Search"
        aria-keyshortcuts="/"
        placeholder="Find a job or a pod, or paste a job's URL"
        autocomplete="off"
        spellcheck={false}
        maxLength={2000}
        onInput={({ currentTarget: { value } }) => {
          clearTimeout(typing.current);
          typing.current = setTimeout(() => search(value), TYPING_PAUSE_MS);
        }}
      />
    </search>
  );
}

/** What the browser remembers. One that forbids storage remembers until the page is left. */

function remembered(storage: () => Storage, key: string) {
  let value: string | null = null;
  try {
    value = storage().getItem(key);
  } catch {}
  return {
    get: () => value,
    set(next: string | null) {
      value = next;
      try {
        if (next === null) storage().removeItem(key);
        else storage().setItem(key, next);
      } catch {}
    },
  };
}

/** A secret, so it lasts only as long as the tab. */
export const token = remembered(() => sessionStorage, 'podvigil.token');
export const theme = remembered(() => localStorage, 'podvigil.theme');

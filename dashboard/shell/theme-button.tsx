import { theme } from '../preferences.ts';

const systemTheme = () => (matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light');
const otherTheme = () => ((theme.get() ?? systemTheme()) === 'dark' ? 'light' : 'dark');

export function applyTheme(): void {
  document.documentElement.dataset.theme = theme.get() ?? 'system';
}

function switchTheme(): void {
  // Switching back to the system's theme follows the system again.
  theme.set(otherTheme() === systemTheme() ? null : otherTheme());
  applyTheme();
}

export const ThemeButton = () => (
  <button type="button" aria-label="Switch theme" title="Switch theme" onClick={switchTheme}>
    ◐
  </button>
);

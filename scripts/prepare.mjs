import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';

// For a global install from git, npm runs `prepare` in a clone that has no dev dependencies.
if (!existsSync('node_modules/esbuild'))
  execSync('npm ci --global=false --location=project --include=dev --ignore-scripts --no-audit --no-fund', {
    stdio: 'inherit',
  });
await import('./build.mjs');

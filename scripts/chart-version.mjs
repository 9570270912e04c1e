import { readFileSync, writeFileSync } from 'node:fs';

// `npm version` runs this, so that the chart, and the tag of the image that it runs, follow package.json.
const CHART = 'infra/helm/podvigil/Chart.yaml';
const { version } = JSON.parse(readFileSync('package.json', 'utf8'));
writeFileSync(CHART, readFileSync(CHART, 'utf8').replace(/^(version|appVersion): .*/gm, `$1: ${version}`));

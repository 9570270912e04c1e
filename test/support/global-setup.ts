import { installTools } from './tools.ts';

export function setup() {
  const advice = installTools();
  if (advice.length === 0) return;
  const rule = '='.repeat(100);
  const message = `\n${rule}\nTESTS THAT NEED THESE PROGRAMS ARE SKIPPED\n${advice.map((line) => `  ${line}`).join('\n')}\n${rule}\n`;
  if (process.env.CI === 'true') throw new Error(`With CI=true no test may be skipped.${message}`);
  console.error(message);
  return () => console.error(message);
}

#!/usr/bin/env node

// The build copies this file beside podvigil.js. As a second entry point it would split that into more chunks to load.

const USAGE = `Usage: kubectl podvigil explain|wait pod/NAME|job/NAME [-n NAMESPACE] [options]

  explain  say what became of a pod or a Job, and why
  wait     wait for it, and fail the moment it is doomed

Add --help to either to see its options.
`;

const args = process.argv.slice(2);
// As with kubectl, flags may come before the command.
const at = args.findIndex(
  (arg, index) => /^(explain|wait)$/.test(arg) && !/^(-n|--namespace|--context)$/.test(args[index - 1] ?? ''),
);
if (at >= 0) process.argv.splice(2, Infinity, args[at], '--direct', ...args.toSpliced(at, 1));

if (at >= 0 || args[0] === '--version') await import('./podvigil.js');
else if (/^(-h|--help|help)$/.test(args[0] ?? '')) process.stdout.write(USAGE);
else {
  process.stderr.write(USAGE);
  process.exitCode = 2;
}

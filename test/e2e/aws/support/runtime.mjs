import { randomUUID } from 'node:crypto';
import { pathToFileURL } from 'node:url';

/** Stands in for Lambda's runtime: loads the handler from the working folder, and takes events from the parent. */

const [file, name] = process.argv[2].split('.');
const { [name]: handler } = await import(pathToFileURL(`${file}.mjs`).href);

process.on('disconnect', () => process.exit());
process.on('message', ({ id, event, timeoutMs }) => {
  const endsAt = Date.now() + timeoutMs;
  const context = { awsRequestId: randomUUID(), getRemainingTimeInMillis: () => endsAt - Date.now() };
  handler(event, context).then(
    (result) => process.send({ id, json: JSON.stringify(result ?? null) }),
    (error) => process.send({ id, error: String(error.stack) }),
  );
});
process.send('ready');

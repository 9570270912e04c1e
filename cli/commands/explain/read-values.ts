import { InputError, MAX_OBJECT_LENGTH, SAVE_AGAIN, tooLong } from './limits.ts';
import { lineBreaksIn, type Parsed } from './parsed.ts';
import { readJson } from './read-json.ts';
import { readYaml } from './read-yaml.ts';

/** What people pass by mistake, known by how it begins. */
const MISTAKES: [RegExp, string][] = [
  [
    /^((NAME|NAMESPACE|LAST SEEN)[ \t]+[A-Z]{3}|([\w./-]+[ \t]+){1,2}\d+\/\d+[ \t])/,
    'is a kubectl table, which leaves out the evidence',
  ],
  [/^Name:[ \t]+\S/, 'is the output of kubectl describe, which is meant for people'],
  [/^No resources found/, 'holds only the message that kubectl found no resources. Check the namespace'],
  [
    /^(error: |Error from server|Unable to connect|The connection to the server|[EW]\d{4} \d\d:)/,
    'begins with an error from kubectl. Fix that, and keep stderr out of the file',
  ],
  [/^(\$|PS .*>) *kubectl /, 'begins with a shell prompt. Remove that line'],
  [/^```/, 'begins with a Markdown fence. Remove the fences'],
  [/^</, 'is HTML or XML, such as a web page saved in place of the raw file'],
];

/** Tells JSON from YAML by the first thing that is not a comment, and parses it a value at a time. */
export async function* readValues(chunks: AsyncGenerator<string>): AsyncGenerator<Parsed> {
  let head = '';
  for await (const chunk of chunks) {
    head += chunk;
    if (head.length > MAX_OBJECT_LENGTH) throw tooLong(1);
    const start = head.search(/^[ \t]*(?!#|\/\/|---[ \t]*$)\S/m);
    if (start === -1) continue;
    const text = head.slice(start);
    return yield* readerFor(text.trimStart())(prepend(text, chunks), 1 + lineBreaksIn(head, start));
  }
  throw new InputError(`is empty. Check that the command that wrote it worked. ${SAVE_AGAIN}`);
}

async function* prepend(first: string, rest: AsyncIterable<string>): AsyncGenerator<string> {
  yield first;
  yield* rest;
}

function readerFor(text: string) {
  const mistake = MISTAKES.find(([pattern]) => pattern.test(text));
  if (mistake) throw new InputError(`${mistake[1]}. ${SAVE_AGAIN}`);
  // `kubectl -o kyaml` has braces too, but bare keys.
  return /^([{[]|\/\*)/.test(text) && !/^[{[][{[\s]*\w+:/.test(text) ? readJson : readYaml;
}

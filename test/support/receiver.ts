import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A webhook receiver. Set `answer` to a status, a function of the event and the response, or 'hang'. */
export async function startReceiver(clock = Date) {
  const receiver = {
    url: '',
    answer: 200,
    attempts: [],
    events: [],
    ofType: (type) => receiver.events.filter((event) => event.type === `dev.podvigil.${type}`),
  };
  const server = createServer(async (request, response) => {
    const body = await text(request).catch(() => '');
    if (!body) return;
    const event = JSON.parse(body);
    const answer = typeof receiver.answer === 'function' ? receiver.answer(event, response) : receiver.answer;
    receiver.attempts.push({ event, body, headers: request.headers, answer, at: clock.now() });
    if (answer === 'hang') return;
    if (answer === 200) receiver.events.push(event);
    response.writeHead(answer).end();
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  receiver.url = `http://127.0.0.1:${server.address().port}/hook/s3cr3t-path`;
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return receiver;
}

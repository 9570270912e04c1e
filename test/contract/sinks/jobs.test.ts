import { expect, test } from 'vitest';
import { startReceiver } from './receiver.ts';
import { incidentAlert, podAlert, send, verdict } from './samples.ts';

const job = (name, url = `https://ci.example.com/jobs/${name}`) => ({
  name,
  url,
  project: 'ml/llama',
  user: 'ann',
});
const TYPES = ['slack', 'discord', 'teams', 'pagerduty', 'alertmanager'];

async function bodyOf(type, alert) {
  const { url, requests } = await startReceiver();
  await send(alert, { type, url, routingKey: 'key' });
  return requests[0].body;
}

test.each(TYPES)('%s leads with the job, and links to it', async (type) => {
  const pods = [verdict({ job: job('train'), team: 'ml' })];
  const link =
    /"(href|url|job_url)":"https:\/\/ci\.example\.com\/jobs\/train"|[(<]https:\/\/ci\.example\.com\/jobs\/train[)|]/;
  for (const alert of [
    podAlert({ pods }),
    incidentAlert('opened', { pods, job: job('train'), team: 'ml' }),
  ]) {
    const body = await bodyOf(type, alert);
    expect(body).toMatch(/"Job train\. (Pod failed|Incident: 30 pods) \(oom-killed\)/);
    expect(body).toMatch(link);
  }
});

test('the jobs of the pods that are shown are not passed off as all', async () => {
  const pods = ['a', 'b'].map((name) => verdict({ job: job(name) }));
  expect(await bodyOf('slack', incidentAlert('opened', { pods, count: 2 }))).toContain(
    '"Jobs a, b. Incident',
  );
  expect(await bodyOf('slack', incidentAlert('opened', { pods }))).toContain(
    '"Jobs a, b and others. Incident',
  );
});

test.each(['javascript:alert(1)', 'https://ann:secret@ci.example.com/'])('%s is no link', async (url) => {
  const alert = podAlert({ pods: [verdict({ job: job('train', url) })] });
  for (const type of ['slack', 'discord', 'teams', 'alertmanager'])
    expect(await bodyOf(type, alert)).not.toContain(url);
});

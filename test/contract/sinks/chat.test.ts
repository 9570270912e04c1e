import fc from 'fast-check';
import { expect, test } from 'vitest';
import { startReceiver } from './receiver.ts';
import { incidentAlert, podAlert, send, verdict } from './samples.ts';

const MARKUP = [
  '<!channel>',
  '<@U123>',
  '@everyone',
  '<at>Ann</at>',
  '[a](https://x.example)',
  '<https://x.example|a>',
  'https://x.example',
  '```',
  '`',
  '*b*',
  '{{DATE(2026-01-01T00:00:00Z)}}',
  '{',
  '{\u0000{',
  '&',
  '"',
  '\\',
  '\n',
  ' ',
  '\u202e',
  '\u001b[31m',
  '\ud83d',
  '💥',
  '語',
];
const piece = fc.oneof(fc.constantFrom(...MARKUP), fc.string({ unit: 'binary', maxLength: 4 }));
const text = fc
  .tuple(fc.array(piece, { maxLength: 8 }), fc.constantFrom(1, 1, 3000))
  .map(([pieces, times]) => pieces.join('').repeat(times));

const fill = ({ scope, name, link, job: anyText, jobs = 4, perPod, ...texts }) => {
  // A verdict's own limits are lower.
  const job = anyText.slice(0, 550);
  const jobOf = (i) => ({
    name: `${i}${job}`,
    project: job,
    user: job,
    url: `https://ci.example.com/${i}#${job}`,
  });
  const changes = {
    ...texts,
    link: `https://podvigil.example.com/#${link}`,
    peers: 10,
    pods: Array.from({ length: 20 }, (_, i) =>
      verdict({ name, namespace: name, team: job, job: jobOf(i % jobs) }),
    ),
  };
  const alert = incidentAlert('opened', changes);
  return perPod ? podAlert(changes) : { ...alert, incident: { ...alert.incident, scope } };
};
const FIELDS = ['cluster', 'pool', 'scope', 'name', 'summary', 'action', 'hint', 'logTail', 'link', 'job'];
const everyField = (value) => Object.fromEntries(FIELDS.map((field) => [field, value]));
const alerts = fc
  .record({ ...everyField(text), jobs: fc.constantFrom(1, 4), perPod: fc.boolean() })
  .map(fill);
const examples = ['語', '"', '{', '&', '💥', 'a\n'].flatMap((unit) =>
  [550, 960, 9000].map((length) => [fill({ ...everyField(unit.repeat(length)), perPod: false })]),
);

const INERT = '[\\p{L}\\p{N} ,.#/_…-]+';
const OWN_TITLE = new RegExp(`^Jobs? ${INERT}\\. (Pod failed|Incident: 30 pods) \\(oom-killed\\)$`, 'u');
const SAFE_LINK = 'https://(podvigil|ci)\\.example\\.com/\\d?#[^\\s<>|(){}`]*';

async function holds(type, check) {
  const { url, requests } = await startReceiver();
  const property = fc.asyncProperty(alerts, async (alert) => {
    expect((await send(alert, { type, url })).outcome).toBe('delivered');
    const { body } = requests.pop();
    const payload = JSON.parse(body, (_, value) => {
      if (typeof value === 'string') expect(value).not.toMatch(/(?![\n\t])[\p{Cc}\p{Cs}\p{Bidi_Control}]/u);
      return value;
    });
    check(payload, body);
  });
  await fc.assert(property, { seed: 6, numRuns: 150, examples, endOnFailure: true });
}

test('Slack: within limits, and pod text is only ever plain_text', () =>
  holds('slack', ({ text, blocks }) => {
    expect(text).toMatch(OWN_TITLE);
    expect(blocks.length).toBeLessThanOrEqual(50);
    for (const { type, text } of blocks) {
      expect(text.text.trim()).not.toBe('');
      expect(text.text.length).toBeLessThanOrEqual(type === 'header' ? 150 : 3000);
      const link = {
        type: 'mrkdwn',
        verbatim: true,
        text: expect.stringMatching(new RegExp(`^<${SAFE_LINK}\\|Open ${INERT}>$`, 'u')),
      };
      expect(text).toMatchObject(text.type === 'plain_text' ? { emoji: false } : link);
    }
  }));

test('Discord: within limits, and pod text never leaves its fence', () =>
  holds('discord', ({ embeds: [embed, ...others], ...rest }) => {
    expect([rest, others]).toEqual([{ allowed_mentions: { parse: [] } }, []]);
    expect(embed.title).toMatch(OWN_TITLE);
    expect(embed.description.length).toBeLessThanOrEqual(4096);
    expect(embed.description).toMatch(/^```\n[^`]+\n```(\n```\n[^`]+\n```)?$/);
    for (const { value } of embed.fields)
      expect(value).toMatch(new RegExp(`^\\[${INERT}\\]\\(${SAFE_LINK}\\)$`, 'u'));
    const texts = [embed.title, embed.description, ...embed.fields.flatMap(Object.values)];
    expect(texts.join('').length).toBeLessThanOrEqual(6000);
    if (embed.url) expect(embed.url).toMatch(new RegExp(`^${SAFE_LINK}$`));
  }));

test('Teams: within limits, and pod text is only ever a TextRun with no macro', () =>
  holds('teams', ({ attachments: [{ content }] }, body) => {
    expect(Buffer.byteLength(body)).toBeLessThan(28_000);
    expect(body).not.toContain('{{');
    expect(Object.keys(content)).toEqual(['type', 'version', 'body', 'actions']);
    for (const block of content.body) {
      expect(block.type).toBe('RichTextBlock');
      for (const inline of block.inlines) expect(inline.type).toBe('TextRun');
    }
  }));

test.each(['slack', 'discord', 'teams'] as const)(
  '%s says what died, why, what was done and the hint',
  async (type) => {
    const { url, requests } = await startReceiver();
    const alert = incidentAlert('opened', { logTail: 'allocating\nKilled\n' });
    await send(alert, { type, url });
    await send(
      incidentAlert('resolved', {
        condition: { kind: 'self', about: 'podvigil itself' },
        pool: null,
        cause: null,
        count: 0,
        pods: [],
        action: null,
        hint: null,
        link: null,
      }),
      { type, url },
    );

    for (const part of [
      '30 pods',
      'ci/runner-4 and 25 more',
      'pool builders',
      'Job ci/train',
      alert.summary,
      alert.action,
      alert.hint,
      alert.link,
      'Killed',
    ])
      expect(requests[0].body).toContain(part);
    expect(requests[1].body).toContain('Resolved: podvigil itself');
    expect(requests[1].body).not.toMatch(/null|undefined|Pods|Hint|Killed/);
  },
);

test.each([
  ['/api/webhooks/1/token', '/api/v10/webhooks/1/token'],
  ['/api/v9/webhooks/1/token', '/api/v9/webhooks/1/token'],
])('Discord is asked for a version of its API that counts in seconds (%s)', async (path, versioned) => {
  const { url, requests } = await startReceiver();
  await send(podAlert(), { type: 'discord', url: new URL(path, url).href });
  expect(requests[0].path).toBe(`${versioned}?wait=true`);
});

test('Discord is asked to confirm, and keeps its thread', async () => {
  const { url, requests } = await startReceiver();
  await send(podAlert(), { type: 'discord', url: `${url}/hook?thread_id=7` });
  expect(requests[0].path).toBe('/hook?thread_id=7&wait=true');
  expect(requests[0].headers['user-agent']).toMatch(/^DiscordBot \(/);
});

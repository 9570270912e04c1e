import { compose, factLines } from './message.ts';
import { post } from './post.ts';
import type { Sink } from './sink.ts';
import { endsThread } from './sink.ts';

const RED = 0xd93f3f;
const GREEN = 0x2e9e5b;
/** More could take an embed past its 6,000 characters. */
const JOBS_LINKED = 2;

// Backslashes would not stop a bare URL from becoming a link; a fence does.
const fenced = (text: string) => `\`\`\`\n${text.replaceAll('`', "'")}\n\`\`\``;

function route(url: URL): void {
  // With no version in the URL, `retry_after` has at times been in milliseconds.
  url.pathname = url.pathname.replace(/^\/api\/webhooks\//, '/api/v10/webhooks/');
  // Otherwise Discord answers 204 before it has saved the message.
  url.searchParams.set('wait', 'true');
}

export const discord: Sink = {
  send(alert, settings, now) {
    const message = compose(alert);
    const embed = {
      title: message.title,
      url: message.link ?? message.jobLinks[0]?.href,
      description: [factLines(message), ...(message.log ? [message.log] : [])].map(fenced).join('\n'),
      fields: message.jobLinks
        .slice(0, JOBS_LINKED)
        .map(({ text, href }) => ({ name: 'Job', value: `[${text}](${href})` })),
      color: endsThread(alert) ? GREEN : RED,
      timestamp: alert.time,
    };
    return post(
      {
        body: JSON.stringify({ allowed_mentions: { parse: [] }, embeds: [embed] }),
        headers: { 'user-agent': 'DiscordBot (podvigil, 1)' },
        route,
      },
      settings,
      now,
    );
  },
};

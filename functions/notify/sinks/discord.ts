import { compose, factLines } from './message.ts';
import { post } from './post.ts';
import type { Sink } from './sink.ts';
import { endsThread } from './thread.ts';

const RED = 0xd93f3f;
const GREEN = 0x2e9e5b;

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
      url: message.link ?? undefined,
      description: [factLines(message), ...(message.log ? [message.log] : [])].map(fenced).join('\n'),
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

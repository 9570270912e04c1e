import { compose, factLines, type Link, linksOf, type Message } from './message.ts';
import { post } from './post.ts';
import type { Sink } from './sink.ts';

// mrkdwn has no escape for `*`, `_` or a backtick, so pod text goes only in plain_text.
const plain = (type: 'header' | 'section', text: string) => ({
  type,
  text: { type: 'plain_text', text, emoji: false },
});

const linkTo = ({ text, href }: Link) => ({
  type: 'section',
  text: { type: 'mrkdwn', text: `<${href.replaceAll('&', '&amp;')}|${text}>`, verbatim: true },
});

const payload = (message: Message) => ({
  text: message.title,
  unfurl_links: false,
  blocks: [
    plain('header', message.title),
    plain('section', factLines(message)),
    ...(message.log ? [plain('section', message.log)] : []),
    ...linksOf(message).map(linkTo),
  ],
});

export const slack: Sink = {
  send: (alert, settings, now) => post({ body: JSON.stringify(payload(compose(alert))) }, settings, now),
};

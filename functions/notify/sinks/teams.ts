import { compose, linksOf, type Message } from './message.ts';
import { post } from './post.ts';
import type { Sink } from './sink.ts';

// A TextRun renders no Markdown, but `{{` would still start a DATE() or TIME() macro.
const run = (text: string, style: object = {}) => ({
  type: 'TextRun',
  text: text.replace(/\{(?=\{)/g, '{ '),
  ...style,
});

const paragraph = (...inlines: object[]) => ({ type: 'RichTextBlock', inlines });

const logLines = (log: string) =>
  log
    .split('\n')
    .filter(Boolean)
    .map((line) => ({ ...paragraph(run(line, { fontType: 'Monospace', size: 'Small' })), spacing: 'None' }));

const card = (message: Message) => ({
  type: 'AdaptiveCard',
  version: '1.2',
  body: [
    paragraph(run(message.title, { weight: 'Bolder', size: 'Medium' })),
    ...message.facts.map(({ label, text }) => paragraph(run(`${label}: `, { weight: 'Bolder' }), run(text))),
    ...logLines(message.log ?? ''),
  ],
  actions: linksOf(message).map(({ text, href }) => ({ type: 'Action.OpenUrl', title: text, url: href })),
});

export const teams: Sink = {
  send(alert, settings, now) {
    const attachment = {
      contentType: 'application/vnd.microsoft.card.adaptive',
      content: card(compose(alert)),
    };
    return post({ body: JSON.stringify({ type: 'message', attachments: [attachment] }) }, settings, now);
  },
};

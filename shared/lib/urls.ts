import { unescape as percentDecode } from 'node:querystring';

/** A URL's user and password, as Basic authentication sends them. */
export const basicCredentials = ({ username, password }: URL): string | undefined =>
  username || password
    ? Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64')
    : undefined;

export const isLoopback = (host: string): boolean =>
  /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

const MAX_URL_LENGTH = 1000;

/** Anyone can write an annotation, and the link ends up in chats and pages. */
export function safeUrl(text: string | undefined): string | undefined {
  const url = text && URL.canParse(text) ? new URL(text) : undefined;
  const isSafe = url && /^https?:$/.test(url.protocol) && !url.username && !url.password;
  return isSafe && url.href.length <= MAX_URL_LENGTH ? url.href : undefined;
}

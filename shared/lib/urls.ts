import { unescape as percentDecode } from 'node:querystring';

/** A URL's user and password, as Basic authentication sends them. */
export const basicCredentials = ({ username, password }: URL): string | undefined =>
  username || password
    ? Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64')
    : undefined;

export const isLoopback = (host: string): boolean =>
  /^(localhost|127(\.\d{1,3}){3}|::1|\[::1\])$/i.test(host);

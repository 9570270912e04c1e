import { unescape as percentDecode } from 'node:querystring';

/** A URL's user and password, as Basic authentication sends them. */
export const basicCredentials = ({ username, password }: URL): string | undefined =>
  username || password
    ? Buffer.from(`${percentDecode(username)}:${percentDecode(password)}`).toString('base64')
    : undefined;

/** The WebSockets of clients that sleep. A backend has them where it is costly to hold a request open. */
export interface Sockets {
  url: string;
  /** A socket that has closed is no error. */
  post(socket: string, text: string): Promise<void>;
}

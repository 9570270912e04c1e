/** ws has no types of its own. */
declare module 'ws' {
  const WebSocket: import('../client/doorbell.ts').SocketClass;
  export default WebSocket;
}

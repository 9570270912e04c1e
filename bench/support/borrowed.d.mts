import type { Server } from 'node:http';

export const ROOT: string;
export const hasCluster: boolean;
export function tool(name: string): string | undefined;
export function startControlPlane(): Promise<{ kubeconfig: string; stop(): Promise<void> }>;
export function startPostgres(options: { durable: boolean }): Promise<{ url: string; stop(): Promise<void> }>;
export function dynalite(options: { createTableMs: number }): Server;
export const WebSocket: import('../../client/doorbell.ts').SocketClass;
export function socketGateway(
  invoke: (event: import('../../functions/api/sleep/socket-handler.ts').SocketEvent) => Promise<unknown>,
): Promise<{ url: string; stop(): void }>;

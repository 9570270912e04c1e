// The tests' fixtures and dynalite have no types; borrowed.d.mts gives them some.
export { default as dynalite } from 'dynalite';
export { default as WebSocket } from 'ws';
export { hasCluster, startControlPlane } from '../../test/support/control-plane.ts';
export { startPostgres } from '../../test/support/postgres-server.ts';
export { socketGateway } from '../../test/support/socket-gateway.ts';
export { ROOT, tool } from '../../test/support/tools.ts';

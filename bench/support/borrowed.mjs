// The tests' fixtures and dynalite have no types; borrowed.d.mts gives them some.
export { default as dynalite } from 'dynalite';
export { hasCluster, startControlPlane } from '../../test/support/control-plane.ts';
export { startPostgres } from '../../test/support/postgres-server.ts';
export { ROOT, tool } from '../../test/support/tools.ts';

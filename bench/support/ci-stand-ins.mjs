// ci-stand-ins.d.mts gives the tests' stand-ins their types.
export { gitHubStandIn, gitLabStandIn, TOKEN } from '../../test/support/ci-stand-ins.ts';

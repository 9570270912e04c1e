import { describeUpgrade } from './upgrade.ts';

describeUpgrade({ backend: 'postgres', replicas: 2, storage: '--backend postgres' });

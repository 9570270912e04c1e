import { describeUpgrade } from './upgrade.ts';

describeUpgrade({ backend: 'embedded', replicas: 1, storage: '--data /data' });

import { arn } from './iam.ts';

export const POOLS = 'pools: { runners: { namespace: ci } }';
export const WITH_AWS_SINKS = `${POOLS}
alerts:
  - { name: topic, type: sns, topicArn: "${arn('sns', 'ops')}" }
  - { name: bus, type: eventbridge, eventBus: ops }
`;
export const EKS_IN_A_VPC = {
  eksCluster: 'prod',
  memory: 1769,
  apiConcurrency: 200,
  warmWrites: 8000,
  subnets: 'subnet-0a1b2c3d,subnet-0a1b2c3e',
  securityGroups: 'sg-0a1b2c3d',
  alarmTopic: arn('sns', 'alarms'),
};
export const REACH_THE_CLUSTER = ['watcher', 'classify', 'reap', 'api'];

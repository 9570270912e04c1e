/** EC2's events, as EventBridge delivers them. */

const envelope = (source, type, at, detail) => ({
  version: '0',
  id: '7bf73129-1428-4cd3-a780-95db273d1602',
  'detail-type': type,
  source,
  account: '123456789012',
  time: new Date(at).toISOString().replace(/\.\d+Z$/, 'Z'),
  region: 'us-east-1',
  resources: [],
  detail,
});
const ofInstance = (type, id, at, more = {}) => envelope('aws.ec2', type, at, { 'instance-id': id, ...more });

export const ec2 = {
  spot: (id, at, action = 'terminate') =>
    ofInstance('EC2 Spot Instance Interruption Warning', id, at, { 'instance-action': action }),
  reservation: (id, at) =>
    ofInstance('EC2 Capacity Reservation Instance Interruption Warning', id, at, {
      'instance-action': 'terminate',
    }),
  rebalance: (id, at) => ofInstance('EC2 Instance Rebalance Recommendation', id, at),
  state: (id, at, state) => ofInstance('EC2 Instance State-change Notification', id, at, { state }),
  scaleIn: (id, at) =>
    envelope('aws.autoscaling', 'EC2 Instance-terminate Lifecycle Action', at, {
      EC2InstanceId: id,
      AutoScalingGroupName: 'runners',
      LifecycleActionToken: 'hook-token',
      LifecycleTransition: 'autoscaling:EC2_INSTANCE_TERMINATING',
    }),
  health: (id, at, startsAt, more = {}) =>
    envelope('aws.health', 'AWS Health Event', at, {
      eventArn: 'arn:aws:health:us-east-1::event/EC2/AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED/1',
      service: 'EC2',
      eventTypeCode: 'AWS_EC2_INSTANCE_RETIREMENT_SCHEDULED',
      eventTypeCategory: 'scheduledChange',
      startTime: new Date(startsAt).toUTCString(),
      affectedEntities: [{ entityValue: 'vol-0abc' }, { entityValue: id }],
      ...more,
    }),
};

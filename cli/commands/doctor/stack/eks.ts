import {
  type Cluster,
  DescribeAccessEntryCommand,
  DescribeClusterCommand,
  EKSClient,
} from '@aws-sdk/client-eks';
import { awsClientOptions } from '../../../../shared/adapters/aws/client-options.ts';
import { type Diagnosis, fail, ok, skip, warn } from '../check.ts';
import { orMissing, type PathToCluster, type Stack } from './stack.ts';

const ROLES = ['Watcher', 'Classify', 'Reap', 'Api'];
/** The group that infra/aws/rbac.yaml binds. */
const GROUP = 'podvigil';
const NOT_EKS = 'the stack has no eksCluster, and uses its stored kubeconfig';

const describe = async (name: string): Promise<Cluster | undefined> =>
  (await orMissing(new EKSClient(awsClientOptions()).send(new DescribeClusterCommand({ name }))))?.cluster;

const modeOf = ({ accessConfig }: Cluster) => accessConfig?.authenticationMode ?? 'CONFIG_MAP';

export async function checkEks({ route, region }: Stack): Promise<Diagnosis[]> {
  const { eksCluster, vpc } = await route();
  if (!eksCluster) return [skip(NOT_EKS)];
  const cluster = await describe(eksCluster);
  if (!cluster)
    return [
      fail(
        `there is no EKS cluster ${eksCluster} in ${region}`,
        "Mend the parameter eksCluster, or deploy in the cluster's account and region.",
      ),
    ];
  const mode = `${eksCluster} has the authentication mode ${modeOf(cluster)}`;
  return [
    modeOf(cluster) === 'CONFIG_MAP'
      ? fail(
          `${mode}, which has no access entries`,
          `This cannot be undone, and aws-auth goes on working:\naws eks update-cluster-config --name ${eksCluster} --access-config authenticationMode=API_AND_CONFIG_MAP`,
        )
      : ok(mode),
    checkEndpoint(cluster, vpc),
  ];
}

function checkEndpoint(
  { name, resourcesVpcConfig: network = {} }: Cluster,
  vpc: PathToCluster['vpc'],
): Diagnosis {
  const { endpointPublicAccess, endpointPrivateAccess, publicAccessCidrs = [], vpcId } = network;
  const group = network.clusterSecurityGroupId ?? 'CLUSTER_GROUP';
  // In the cluster's own VPC, its name resolves to the private endpoint whenever there is one.
  if (endpointPrivateAccess && vpc && vpc.id === vpcId)
    return vpc.securityGroups.includes(group)
      ? ok("the functions reach the private endpoint, from the cluster's own security group")
      : warn(
          `the functions use the private endpoint, so ${group} must admit them, which doctor does not check`,
          `If the watcher times out:\naws ec2 authorize-security-group-ingress --group-id ${group} --protocol tcp --port 443 --source-group ${vpc.securityGroups[0]}`,
        );
  const isOpen = endpointPublicAccess && publicAccessCidrs.includes('0.0.0.0/0');
  if (isOpen)
    return ok(`the endpoint is public${vpc ? ", so the functions' subnets need a NAT gateway" : ''}`);

  const limit = endpointPublicAccess ? `admits only ${publicAccessCidrs.join(', ')}` : 'is private';
  const enable = endpointPrivateAccess
    ? ''
    : `\naws eks update-cluster-config --name ${name} --resources-vpc-config endpointPrivateAccess=true`;
  const move = `Deploy with the parameters subnets (private ones of ${vpcId}) and securityGroups=${group}.${enable}`;
  if (!vpc) return fail(`the endpoint ${limit}, and functions outside a VPC have no fixed address`, move);
  return warn(
    `the endpoint ${limit}, and the functions are in ${vpc.id}`,
    `${endpointPublicAccess ? "Their NAT gateway's address must be in that list" : `That VPC needs a route to ${vpcId}`}. Otherwise:\n${move}`,
  );
}

export async function checkAccessEntries({ route, outputs }: Stack): Promise<Diagnosis[]> {
  const { eksCluster: clusterName } = await route();
  if (!clusterName) return [skip(NOT_EKS)];
  const cluster = await describe(clusterName);
  if (!cluster || modeOf(cluster) === 'CONFIG_MAP') return [skip('needs a cluster that has access entries')];

  const client = new EKSClient(awsClientOptions());
  const faults = await Promise.all(
    ROLES.map(async (role) => {
      const principalArn = outputs[`${role}RoleArn`];
      const found = await orMissing(
        client.send(new DescribeAccessEntryCommand({ clusterName, principalArn })),
      );
      const groups = found?.accessEntry?.kubernetesGroups ?? [];
      if (groups.includes(GROUP)) return [];
      return fail(
        `the role of ${role.toLowerCase()} ${found ? `is not in the group ${GROUP}` : 'has no access entry'}`,
        `aws eks ${found ? 'update' : 'create'}-access-entry --cluster-name ${clusterName} --principal-arn ${principalArn} --kubernetes-groups ${[...groups, GROUP].join(' ')}`,
      );
    }),
  ).then((each) => each.flat());
  return faults.length > 0 ? faults : [ok(`all ${ROLES.length} roles are in the group ${GROUP}`)];
}

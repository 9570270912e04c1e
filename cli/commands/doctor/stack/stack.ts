import { CloudFormationClient, DescribeStacksCommand } from '@aws-sdk/client-cloudformation';
import { GetFunctionConfigurationCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { awsClientOptions } from '../../../../shared/adapters/aws/client-options.ts';
import { lazy } from '../../../../shared/lib/concurrency.ts';
import { messageOf, UsageError } from '../../../../shared/lib/errors.ts';
import { checkStack, isNamed, withAdvice } from '../../aws-stack.ts';
import { type Diagnosis, fail, ok, warn } from '../check.ts';

/** How the functions reach the cluster. */
export interface PathToCluster {
  eksCluster?: string;
  vpc?: { id: string; securityGroups: string[] };
}

export interface Stack {
  name: string;
  region: string;
  status: string;
  outputs: Record<string, string | undefined>;
  route(): Promise<PathToCluster>;
}

export async function readStack(name: string): Promise<Stack> {
  const client = new CloudFormationClient(awsClientOptions());
  const region = await checkStack(name, client);
  const { Stacks: [stack] = [] } = await client
    .send(new DescribeStacksCommand({ StackName: name }))
    .catch((error) => {
      if (/does not exist/.test(messageOf(error))) return { Stacks: [] };
      throw withAdvice(error);
    });
  if (!stack) throw new UsageError(`there is no stack ${name} in ${region}; check --stack and AWS_REGION`);
  return {
    name,
    region,
    status: stack.StackStatus ?? 'UNKNOWN',
    outputs: Object.fromEntries(
      (stack.Outputs ?? []).map(({ OutputKey, OutputValue }) => [OutputKey, OutputValue]),
    ),
    route: lazy(() => readRoute(name)),
  };
}

/** The parameters are not CloudFormation's, so they are read off the watcher. */
async function readRoute(stack: string): Promise<PathToCluster> {
  const { Environment, VpcConfig } = await new LambdaClient(awsClientOptions()).send(
    new GetFunctionConfigurationCommand({ FunctionName: `${stack}-watcher` }),
  );
  return {
    eksCluster: Environment?.Variables?.PODVIGIL_EKS_CLUSTER,
    vpc: VpcConfig?.VpcId
      ? { id: VpcConfig.VpcId, securityGroups: VpcConfig.SecurityGroupIds ?? [] }
      : undefined,
  };
}

export function checkStatus({ name, region, status, outputs }: Stack): Diagnosis {
  const detail = `${name} in ${region} is ${status}`;
  const events = `See why, mend it and deploy again:\naws cloudformation describe-stack-events --stack-name ${name}`;
  if (!outputs.WatcherRoleArn) return fail(`${detail}, and has none of podvigil's outputs`, events);
  if (/ROLLBACK|FAILED/.test(status)) return warn(`${detail}: the last deploy did not go through`, events);
  return status.endsWith('IN_PROGRESS') ? warn(detail, 'Run doctor again when it has finished.') : ok(detail);
}

export const orMissing = <T>(call: Promise<T>): Promise<T | undefined> =>
  call.catch((error) =>
    isNamed(error, /^((Resource)?NotFoundException|QueueDoesNotExist)$/) ? undefined : Promise.reject(error),
  );

/** A right that the caller lacks says nothing against the stack. */
export const cannotCheck = (error: unknown): Diagnosis =>
  isNamed(error, /AccessDenied|AuthorizationError/)
    ? warn(`not checked: ${messageOf(error)}`, 'Run doctor with credentials that have that right.')
    : fail(
        `cannot check: ${messageOf(error)}`,
        'Check AWS_REGION, the credentials and the network, and run it again.',
      );

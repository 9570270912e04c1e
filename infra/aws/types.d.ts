import type { QueueName } from '../../shared/ports/queue.ts';
import type { readSettings } from './settings.mjs';

export type Settings = ReturnType<typeof readSettings>;

/** A string in a template, written out or computed by CloudFormation. */
export type Value = string | { Ref: string } | { 'Fn::Sub': string } | { 'Fn::GetAtt': string[] };

export interface Statement {
  Effect: 'Allow' | 'Deny';
  Action: string[];
  Resource: Value[];
  Condition?: Record<string, Record<string, Value>>;
}

export interface TemplatePart {
  Resources: Record<string, object>;
  Outputs?: Record<string, object>;
}

/** A function's `access` in serverless.yml, which `ACCESS_SCHEMA` has validated. */
export interface Access {
  table: 'read' | 'write';
  sends: QueueName[];
  cluster?: boolean;
  /** It joins the VPC of the functions that reach the cluster, with no right to the cluster. */
  network?: boolean;
  secret?: 'tokens' | 'sinks' | 'ci';
  publishes?: boolean;
  rings?: boolean;
}

export interface LambdaFunction {
  name: string;
  access: Access;
  events: { sqs?: { arn: Value } }[];
  environment?: Record<string, Value>;
  reservedConcurrency?: number;
}

/** serverless has types for its config file, but none for plugins. These are the parts that ours uses. */
export interface Serverless {
  serviceDir: string;
  processedInput: { commands: string[] };
  classes: { Error: new (message: string, code: string) => Error };
  configSchemaHandler: { defineFunctionProperties(provider: string, schema: object): void };
  getProvider(name: 'aws'): { naming: { getStackName(): string } };
  service: {
    custom: { podvigil: Record<string, unknown> };
    functions: Record<string, LambdaFunction>;
    resources: TemplatePart;
    provider: {
      compiledCloudFormationTemplate: { Resources: Record<string, { Type: string; DependsOn?: unknown }> };
    };
  };
}

export type Log = Record<'warning' | 'notice', (message: string) => void>;

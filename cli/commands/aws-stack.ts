import { UsageError } from '../../shared/lib/errors.ts';

/** What the commands that take `--stack` check before they ask AWS, and how they read its refusals. */

export const isNamed = (error: unknown, name: RegExp): boolean =>
  error instanceof Error && name.test(error.name);

/** Returns the region. */
export async function checkStack(
  name: string,
  client: { config: { region(): Promise<string> } },
): Promise<string> {
  if (!/^[A-Za-z][-A-Za-z0-9]{0,127}$/.test(name))
    throw new UsageError('--stack needs the name of a CloudFormation stack, such as podvigil-dev');
  return client.config.region().catch(() => {
    throw new UsageError('no AWS region is set; set AWS_REGION to that of the stack');
  });
}

export const withAdvice = (error: unknown): unknown =>
  isNamed(error, /^CredentialsProviderError$|ExpiredToken/)
    ? new UsageError('no valid AWS credentials found; set AWS_PROFILE, or sign in again')
    : error;

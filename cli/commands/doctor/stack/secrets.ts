import { GetSecretValueCommand, SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { awsClientOptions } from '../../../../shared/adapters/aws/client-options.ts';
import { clusterFromText } from '../../../../shared/adapters/kubernetes/kubeconfig.ts';
import { messageOf } from '../../../../shared/lib/errors.ts';
import { isObject, string, tryParseJson } from '../../../../shared/lib/json.ts';
import { type Diagnosis, fail, ok } from '../check.ts';
import type { Stack } from './stack.ts';
import { orMissing } from './stack.ts';

/** What is wrong with a secret's text, in words that quote none of it. */
type Fault = (text: string) => string | undefined;

const lacking =
  (names: string[]): Fault =>
  (text) => {
    const values = tryParseJson(text);
    if (!isObject(values) || !Object.values(values).every((value) => typeof value === 'string'))
      return 'is not a JSON object of strings';
    const missing = names.filter((name) => !string(values[name])?.trim());
    if (missing.length > 0) return `lacks ${missing.join(', ')}`;
    return values.PODVIGIL_TOKEN && values.PODVIGIL_TOKEN === values.PODVIGIL_CLIENT_TOKEN
      ? 'has the same value for both tokens, so clients are operators'
      : undefined;
  };

const unusableKubeconfig: Fault = (text) => {
  try {
    clusterFromText(text, 'kubeconfig');
    return undefined;
  } catch (error) {
    return `cannot be used: ${messageOf(error)}`;
  }
};

export async function checkSecrets({ name: stack, outputs, route }: Stack): Promise<Diagnosis[]> {
  const needed: [name: string, file: string, fault: Fault][] = [
    ['tokens', 'tokens.json', lacking(['PODVIGIL_TOKEN'])],
  ];
  if (outputs.SinkVariables) needed.push(['sinks', 'sinks.json', lacking(outputs.SinkVariables.split(','))]);
  if (outputs.CiVariables) needed.push(['ci', 'ci.json', lacking(outputs.CiVariables.split(','))]);
  if (!(await route()).eksCluster) needed.push(['kubeconfig', 'kubeconfig', unusableKubeconfig]);

  const client = new SecretsManagerClient(awsClientOptions());
  return Promise.all(
    needed.map(async ([name, file, faultIn]) => {
      const SecretId = `${stack}/${name}`;
      const text = (await orMissing(client.send(new GetSecretValueCommand({ SecretId }))))?.SecretString;
      const fault = text
        ? faultIn(text)
        : `is empty${name === 'sinks' ? `, and needs ${outputs.SinkVariables}` : ''}`;
      return fault
        ? fail(
            `${SecretId} ${fault}`,
            `aws secretsmanager put-secret-value --secret-id ${SecretId} --secret-string file://${file}`,
          )
        : ok(`${SecretId} has what it needs`);
    }),
  );
}

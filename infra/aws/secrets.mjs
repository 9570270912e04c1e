import { localArn, logicalId, sub } from './template.mjs';

/** @import { Settings } from './types.d.ts' */

/** One secret for each kind of reader. The template holds their names, and never a value. */

/** @param {string} name */
export const secretName = (name) => sub(`\${AWS::StackName}/${name}`);

/**
 * Secrets Manager ends each ARN with six random characters.
 * @param {string} name
 */
export const secretArn = (name) => localArn('secretsmanager', `secret:\${AWS::StackName}/${name}-??????`);

/** @param {string} name @param {object} properties */
const secret = (name, properties) => ({
  Resources: {
    [logicalId(name, 'Secret')]: {
      Type: 'AWS::SecretsManager::Secret',
      DeletionPolicy: 'Delete',
      UpdateReplacePolicy: 'Delete',
      Properties: { Name: secretName(name), ...properties },
    },
  },
});

/** @param {Settings} settings */
export const secrets = ({ eksCluster }) => [
  secret('tokens', {
    Description: 'JSON: PODVIGIL_TOKEN and, if wanted, PODVIGIL_CLIENT_TOKEN',
    // Never edit this: any change makes a new token on every deployed stack, and loses the client token.
    GenerateSecretString: {
      SecretStringTemplate: '{}',
      GenerateStringKey: 'PODVIGIL_TOKEN',
      PasswordLength: 48,
      ExcludePunctuation: true,
    },
  }),
  secret('sinks', {
    Description: 'JSON: a value for each variable in the url, secret or routingKey of a sink',
  }),
  secret('ci', { Description: 'JSON: a value for each variable in the token or privateKey of a CI system' }),
  ...(eksCluster ? [] : [secret('kubeconfig', { Description: 'The kubeconfig of the cluster to watch' })]),
];

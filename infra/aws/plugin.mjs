import { copyFileSync, existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { alarms } from './alarms.mjs';
import { bundleFunction } from './bundle.mjs';
import { setCapacityAside } from './capacity.mjs';
import { EXAMPLE, hasLiteralUrl, loadForBundling, variablesIn } from './config.mjs';
import { functionAlarms } from './function-alarms.mjs';
import { queues } from './queues.mjs';
import { ACCESS_SCHEMA, role, wiring } from './roles.mjs';
import { secrets } from './secrets.mjs';
import { readSettings } from './settings.mjs';
import { narrowPermission } from './socket.mjs';
import { zipFolder } from './zip.mjs';

/** @import { Config } from '../../shared/domain/settings/types.ts' */
/** @import { Log, Serverless, Settings, TemplatePart } from './types.d.ts' */

/** The serverless plugin: checks podvigil.yaml, bundles the functions and completes the template. */

const DEFAULT_CONFIG = 'podvigil.yaml';
const NEW_ACCOUNT_MEMORY = 3008;
const START_FROM_EXAMPLE = 'Start from the example: cp infra/aws/podvigil.example.yaml podvigil.yaml';

export default class Podvigil {
  #serverless;
  #log;

  /** @param {Serverless} serverless @param {{ function?: string }} options @param {{ log: Log }} utils */
  constructor(serverless, options, { log }) {
    this.#serverless = serverless;
    this.#log = log;
    serverless.configSchemaHandler.defineFunctionProperties('aws', {
      properties: { access: ACCESS_SCHEMA },
      required: ['access'],
    });
    /** @param {() => unknown} hook Any other kind of error is printed with a stack trace. */
    const plainly = (hook) => async () => {
      try {
        await hook();
      } catch (error) {
        throw new serverless.classes.Error(
          error instanceof Error ? error.message : String(error),
          'PODVIGIL',
        );
      }
    };
    this.hooks = {
      'before:package:initialize': plainly(() => this.#prepare()),
      'before:package:finalize': () => this.#dropRedundantDependencies(),
      'before:deploy:deploy': plainly(() => this.#refuseUnfit()),
      'before:deploy:function:initialize': plainly(() => {
        throw new Error(
          `${options.function} shares its config with the other functions; run serverless deploy`,
        );
      }),
    };
  }

  async #prepare() {
    const { service } = this.#serverless;
    const settings = readSettings(service.custom.podvigil);
    const config = await this.#readConfig(settings);
    /** @type {TemplatePart[]} */
    const parts = [...queues(), ...secrets(settings), alarms(settings)];
    parts.push(functionAlarms(service.functions, settings));
    // For `podvigil doctor --stack`. An output cannot be empty.
    for (const [output, Value] of Object.entries({
      SinkVariables: variablesIn(config.alerts).join(),
      CiVariables: variablesIn(config.ci).join(),
      AlarmTopic: settings.alarmTopic,
    }))
      if (Value) parts.push({ Resources: {}, Outputs: { [output]: { Value } } });
    setCapacityAside(service, settings);
    if (settings.memory > NEW_ACCOUNT_MEMORY)
      this.#log.warning(`A new AWS account may refuse a function of more than ${NEW_ACCOUNT_MEMORY} MB.`);
    for (const [name, fn] of Object.entries(service.functions)) {
      parts.push(role(name, fn, settings, config));
      Object.assign(fn, wiring(name, fn, settings), {
        package: { artifact: await this.#pack(name, config) },
      });
    }
    for (const section of /** @type {const} */ (['Resources', 'Outputs']))
      service.resources[section] = Object.assign(
        {},
        ...[...parts, service.resources].map((part) => part[section]),
      );
  }

  /** @param {Settings} settings */
  async #readConfig(settings) {
    const { service, serviceDir, processedInput } = this.#serverless;
    const file = resolve(serviceDir, settings.config);
    const usesExample = settings.config === DEFAULT_CONFIG && !existsSync(file);
    if (usesExample && processedInput.commands[0] !== 'package')
      throw new Error(`There is no ${DEFAULT_CONFIG} to deploy. ${START_FROM_EXAMPLE}`);
    if (usesExample)
      this.#log.warning(
        `There is no ${DEFAULT_CONFIG}, so infra/aws/podvigil.example.yaml is packaged. This package cannot be deployed.`,
      );
    // Saved with the package, where `deploy --package` finds it.
    service.custom.podvigil.usesExample = usesExample;

    const scratch = join(serviceDir, 'dist/lambda/config-loader');
    const config = await loadForBundling(usesExample ? EXAMPLE : file, process.env, scratch).finally(() =>
      rmSync(scratch, { recursive: true, force: true }),
    );
    for (const { name } of config.alerts.filter(hasLiteralUrl))
      this.#log.warning(
        `The url of the sink "${name}" is bundled as written. If it is secret, use \${NAME}.`,
      );
    const stack = this.#serverless.getProvider('aws').naming.getStackName();
    for (const [secret, section] of Object.entries({ sinks: config.alerts, ci: config.ci })) {
      const names = variablesIn(section).join(', ');
      if (names) this.#log.notice(`The secret ${stack}/${secret} must hold ${names}.`);
    }
    return config;
  }

  /** @param {string} name @param {Config} config */
  async #pack(name, config) {
    const { serviceDir } = this.#serverless;
    const folder = join(serviceDir, 'dist/lambda', name);
    // esbuild's account of what went into the bundle lies beside it.
    writeFileSync(`${folder}.meta.json`, JSON.stringify(await bundleFunction(name, folder, config)));
    await zipFolder(folder, `${folder}.zip`);
    // `--package DIR` carries only what is in .serverless.
    const artifact = join('.serverless', `${name}.zip`);
    mkdirSync(join(serviceDir, '.serverless'), { recursive: true });
    copyFileSync(`${folder}.zip`, join(serviceDir, artifact));
    return artifact;
  }

  /** A route's Ref already orders it after its integration, and cfn-lint objects to saying so twice. */
  #dropRedundantDependencies() {
    const { Resources } = this.#serverless.service.provider.compiledCloudFormationTemplate;
    for (const resource of Object.values(Resources))
      if (resource.Type === 'AWS::ApiGatewayV2::Route') delete resource.DependsOn;
    narrowPermission(Resources.ApiLambdaPermissionWebsockets);
  }

  /** With `--package`, these are the settings that it was packaged with. */
  #refuseUnfit() {
    const { podvigil } = this.#serverless.service.custom;
    if (podvigil.usesExample)
      throw new Error(`This package holds the example config. ${START_FROM_EXAMPLE}, and package again.`);
    if (!readSettings(podvigil).alarmTopic)
      throw new Error(
        "The stack's alarms would tell nobody. Set the parameter alarmTopic to the ARN of an SNS topic that you are subscribed to, or to none if you watch CloudWatch's alarms in another way.",
      );
  }
}

/** podvigil.yaml, validated and resolved at package time by infra/aws/bundle.mjs. */
declare module 'podvigil:config' {
  const config: import('../domain/settings/types.ts').Config;
  export default config;
}

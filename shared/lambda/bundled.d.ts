/** podvigil.yaml, validated and resolved at package time by infra/aws/bundle.mjs. */
declare module 'podvigil:config' {
  const config: import('../config/types.ts').Config;
  export default config;
}

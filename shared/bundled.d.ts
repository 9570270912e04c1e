/** Made by the build, from the dashboard folder. */
declare module 'podvigil:dashboard' {
  /** The dashboard's files, by URL path. */
  export type Assets = Record<string, { type: string; body: string }>;
  const assets: Assets;
  export default assets;
}

/** The build reads a recording as text. */
declare module '*.jsonl' {
  const text: string;
  export default text;
}

/** podvigil.yaml, validated and resolved at package time by infra/aws/bundle.mjs. */
declare module 'podvigil:config' {
  const config: import('./domain/settings/types.ts').Config;
  export default config;
}

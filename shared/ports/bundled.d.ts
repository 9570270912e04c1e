/** Made by the build, from the dashboard folder. */
declare module 'podvigil:dashboard' {
  const assets: import('./assets.ts').Assets;
  export default assets;
}

/** The build reads a recording as text. */
declare module '*.jsonl' {
  const text: string;
  export default text;
}

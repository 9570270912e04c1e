import * as z from 'zod';

const globs = z
  .array(z.string().min(1).max(255))
  .min(1)
  .max(500)
  .refine(
    (all) => all.some((glob) => !glob.startsWith('!')),
    'every glob begins with "!", so nothing would match',
  );

const isBareUrl = (text: string) => {
  const url = URL.canParse(text) && new URL(text);
  return url && /^https?:$/.test(url.protocol) && !(url.username || url.password || url.search || url.hash);
};

/** One entry of `ci`. */
export const ciSystem = (name: z.ZodString) =>
  z
    .strictObject({
      name,
      type: z.enum(['gitlab', 'github']),
      url: z
        .string()
        .refine(isBareUrl, 'expected an http or https URL, with no credentials or query')
        .optional()
        .describe("GitLab's address, or that of GitHub's API. The token goes nowhere else."),
      token: z.string().min(1).optional(),
      app: z
        .strictObject({
          id: z.union([z.int().min(1), z.string().min(1)], { error: "expected the App's id" }),
          privateKey: z.string().min(1),
        })
        .optional()
        .describe('github: an App, in place of a token.'),
      projects: globs.describe('Globs. Nothing is read or written for any other project.'),
      pools: z.array(name).min(1).optional(),
      comment: z.boolean().default(true),
      rerun: z
        .strictObject({
          mode: z.enum(['off', 'dry-run', 'on']).default('dry-run'),
          jobs: globs.optional().describe("Globs on the job's name. One that begins with ! refuses."),
          attempts: z.int().min(1).max(10).default(2).describe('Re-runs of one job in one pipeline.'),
          maxPerMinute: z.int().min(1).default(30),
        })
        .prefault({}),
    })
    .superRefine(({ type, url, token, app, rerun }, context) => {
      const refuse = (path: string[], message: string) => context.addIssue({ code: 'custom', path, message });
      if (type === 'gitlab' && !url) refuse(['url'], 'gitlab needs this');
      if (type === 'gitlab' && app) refuse(['app'], 'only github takes an app');
      else if (!token === !app)
        refuse(['token'], type === 'gitlab' ? 'gitlab needs this' : 'github needs either token or app');
      if (rerun.mode === 'on' && !rerun.jobs)
        refuse(['rerun', 'mode'], '"on" needs jobs, so that only jobs that are safe to repeat are run again');
    });

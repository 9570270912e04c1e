interface StandIn {
  url: string;
  /** Hears each request's method and path. */
  intercept(line: string): void;
}
type OnEnd = (cleanUp: () => unknown) => void;

export const TOKEN: string;
export function gitLabStandIn(
  onEnd: OnEnd,
): Promise<
  StandIn & { add(name: string, pod: string, more: object): { id: number; web_url: string; status: string } }
>;
export function gitHubStandIn(onEnd: OnEnd): Promise<
  StandIn & {
    api: string;
    add(name: string, runner: string, run: number): { id: number; html_url: string };
    end(job: object, conclusion: string): void;
  }
>;

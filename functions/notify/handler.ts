import type { Deps } from '../../shared/deps.ts';
import { consumer, type QueueHandler, unknownTask } from '../../shared/queue/consumer.ts';
import { deliver } from './deliver.ts';
import { checkIncident, raiseSelfAlerts } from './incidents.ts';
import { Lanes } from './lanes.ts';
import { routeNotices } from './route.ts';

/** notify: turns the pods' notices into incidents and stored alerts, and delivers those at least once. */
export function createHandler(deps: Deps): QueueHandler {
  const lanes = new Lanes(deps.clock);
  return consumer(deps, 'alerts', async (task) => {
    switch (task.type) {
      case 'notices':
        return routeNotices(deps, task.id);
      case 'incident':
        return checkIncident(deps, task.id);
      case 'delivery':
        return deliver(deps, lanes, task.id);
      case 'self':
        return raiseSelfAlerts(deps);
      default:
        return unknownTask(task);
    }
  });
}

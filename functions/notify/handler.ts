import type { QueueHandler } from '../../shared/ports/invocation.ts';
import { consumer, unknownTask } from '../../shared/services/consumer.ts';
import type { Deps } from '../../shared/services/deps.ts';
import { deliver } from './delivery/deliver.ts';
import { sinkLimiter } from './delivery/sink-limiter.ts';
import { raiseSelfAlerts, raiseShortage, raiseSuspects } from './incidents/conditions.ts';
import { checkIncident } from './incidents/incidents.ts';
import { routeNotifications } from './route.ts';
import { sendWeeklyReports } from './weekly-report.ts';

/** notify: turns the pods' notices into incidents and stored alerts, and delivers those at least once. */
export function createHandler(deps: Deps): QueueHandler {
  const limiter = sinkLimiter(deps.clock);
  return consumer(deps, 'alerts', async (task) => {
    switch (task.type) {
      case 'notices':
        return routeNotifications(deps, task.id);
      case 'incident':
        return checkIncident(deps, task.id);
      case 'delivery':
        return deliver(deps, limiter, task.id);
      case 'self':
        return raiseSelfAlerts(deps);
      case 'suspects':
        return raiseSuspects(deps);
      case 'weekly-report':
        return sendWeeklyReports(deps);
      case 'shortage':
        return raiseShortage(deps, task.id);
      default:
        return unknownTask(task);
    }
  });
}

import * as z from 'zod';
import { DELIVERY_STATUSES, type DeliverySummary, LONGEST_WAIT_MS } from '../../../shared/contract.ts';
import { summarize } from '../../../shared/domain/records/alert.ts';
import { resend, storeAlert } from '../../../shared/services/deliveries.ts';
import { cursor, limit } from '../http/inputs.ts';
import { pageOf } from '../http/paging.ts';
import { ApiError } from '../http/problem.ts';
import { route } from '../routing/route.ts';
import { sampleAlert } from './sample-alert.ts';

export const alertRoutes = [
  route({
    endpoint: 'GET /v1/alerts/deliveries',
    summary: 'Alerts and what became of them, newest first.',
    needs: 'operate',
    input: z.strictObject({ status: z.enum(DELIVERY_STATUSES).optional(), limit, cursor }),
    response: 'Deliveries',
    handle: async ({ api, input }) => {
      const keep = ({ status }: DeliverySummary) => status === (input.status ?? status);
      const page = await pageOf([api.store.deliveries.newestFirst()], { ...input, keep });
      return {
        deliveries: (await api.store.deliveries.getMany(page.ids)).map(summarize),
        cursor: page.cursor,
      };
    },
  }),

  route({
    endpoint: 'POST /v1/alerts/deliveries/{id}/resend',
    summary: 'Sends an alert again, under the same id.',
    needs: 'operate',
    input: z.strictObject({}),
    response: 'Delivery',
    handle: async ({ api, caller, params: { id = '' } }) => {
      const delivery = /^[\w-]{1,64}$/.test(id) ? await resend(api, id) : undefined;
      if (!delivery) throw new ApiError('delivery-not-found', 'There is no alert with that id.');
      api.log.info('Sends an alert again.', { id, by: caller.name });
      return summarize(delivery);
    },
  }),

  route({
    endpoint: 'POST /v1/alerts/test',
    summary: "Sends a sample the way real alerts go, and gives each receiver's answer.",
    needs: 'operate',
    input: z.strictObject({ sink: z.string().optional().describe('One sink; all of them by default.') }),
    response: 'Deliveries',
    handle: async ({ api, input, waiting }) => {
      const { config, store } = api;
      const sinks = config.alerts.filter(({ name }) => name === (input.sink ?? name));
      if (sinks.length === 0) {
        const names = config.alerts.map(({ name }) => name).join(', ');
        throw new ApiError(
          'sink-not-found',
          names ? `There is no such sink. The sinks are: ${names}.` : 'The config has no alerts.',
        );
      }
      const samples = sinks.map((sink) => ({
        sink: sink.name,
        alert: sampleAlert(config, sink, api.clock.now()),
      }));
      await Promise.all(samples.map(({ sink, alert }) => storeAlert(api, sink, alert)));
      return waiting.until(api, {
        timeoutMs: LONGEST_WAIT_MS,
        async look(_, listen) {
          for (const { alert } of samples) listen(store.deliveries.channel(alert.id));
          const deliveries = (await store.deliveries.getMany(samples.map(({ alert }) => alert.id))).map(
            summarize,
          );
          return {
            done: deliveries.every(({ status }) => status !== 'pending'),
            value: { deliveries, cursor: null },
          };
        },
      });
    },
  }),
];

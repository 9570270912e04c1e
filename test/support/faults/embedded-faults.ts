import { sleep } from '../../../shared/lib/time.ts';
import { withTable } from './spy.ts';

/** The same faults as on AWS, by wrapping the embedded backend. Its indexes cannot lag: they share each write. */
export function embeddedFaults(strikes, { pick }) {
  const current = {};
  const unreliable = (handler) => async (event, context) => {
    const one = async (record) => {
      if (strikes('partly failed batches', 0.25)) return [{ itemIdentifier: record.messageId }];
      if (strikes('reordered messages', 0.4)) await sleep(pick([50, 200, 600]));
      const handle = () => handler({ Records: [record] }, context);
      if (strikes('repeated messages', 0.5)) await handle().then(() => sleep(pick([0, 300])));
      return (await handle()).batchItemFailures;
    };
    return { batchItemFailures: (await Promise.all(event.Records.map(one))).flat() };
  };

  return {
    names: [],
    wrapBackend(backend) {
      current.queues = backend.queues;
      // A table that cannot be written at the start rightly stops the start.
      let started = false;
      const put = (item) =>
        started && strikes('throttled writes', 0.2)
          ? Promise.reject(new Error('throttled'))
          : backend.table.put(item);
      const consume = (handlers, signal) => {
        started = true;
        return backend.consume(
          Object.fromEntries(Object.entries(handlers).map(([name, handler]) => [name, unreliable(handler)])),
          signal,
        );
      };
      return { ...withTable(backend, { put }), consume };
    },
    poison: () => current.queues.observations.send([{ type: 'poison' }]),
  };
}

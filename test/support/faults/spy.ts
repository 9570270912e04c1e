/** Options for a world's `start` that note what is sent to the observations queue. */
export function spyOnObservations() {
  const sent = [];
  return {
    sent,
    /** The names of the pods that were reported since the last call. */
    takePods: () =>
      [
        ...new Set(
          sent.splice(0).flatMap(({ type, ref }) => (/^pod(-missing)?$/.test(type) ? ref.name : [])),
        ),
      ].sort(),
    wrapBackend: (backend) => {
      const queue = backend.queues.observations;
      const send = (tasks, delayMs) => {
        sent.push(...tasks);
        return queue.send(tasks, delayMs);
      };
      return {
        ...backend,
        queues: { ...backend.queues, observations: { send, flush: () => queue.flush() } },
      };
    },
  };
}

export const statesOf = ({ history }) => history.map(({ state }) => state);

export const readiness = async (service) => (await service.api('GET /readyz')).status;

/** A backend whose table has some methods replaced. */
export const withTable = (backend, methods) => ({
  ...backend,
  table: new Proxy(backend.table, {
    get: (table, key) =>
      methods[key] ?? (typeof table[key] === 'function' ? table[key].bind(table) : table[key]),
  }),
});

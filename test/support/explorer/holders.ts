/** The clients, each with what it has been told of its lease. None waits for another's answer. */
export function createHolders(scheduler, cap, ttl) {
  const leases = [];
  const requests = [];
  const overruns = [];
  const holding = () => leases.filter(({ isOver, expiresAt }) => !isOver && expiresAt > scheduler.now());

  /** A process that dies gives no answer. */
  function ask(api, line, body, onAnswer = () => {}) {
    const request = api(line, body).then(onAnswer, () => {});
    requests.push(request);
    return request;
  }
  function hear(lease, { status, expiresAt }) {
    lease.status = status;
    lease.expiresAt = Math.max(lease.expiresAt ?? 0, Date.parse(expiresAt));
    lease.isOver ||= status === 'broken';
    const count = holding().filter(({ uid }) => uid === lease.uid).length;
    scheduler.note(`lease ${leases.indexOf(lease)} on ${lease.uid} is ${status}`);
    if (count > cap) overruns.push(`${count} clients hold ${lease.uid}`);
  }

  return {
    leases,
    overruns,
    holding,
    answered: () => Promise.all(requests),
    take: (api, pool, terms) =>
      ask(api, `POST /v1/pools/${pool}/leases`, { ttl, ...terms }, ({ status, body }) => {
        if (status >= 300) return;
        leases.push({ id: body.id, uid: body.pod.uid });
        hear(leases.at(-1), body);
      }),
    renew: (api, lease) =>
      ask(api, `PUT /v1/leases/${lease.id}`, undefined, ({ status, body }) => {
        if (status === 200) hear(lease, body);
        lease.isOver ||= status === 404;
      }),
    release(api, lease) {
      lease.isOver = true;
      return ask(api, `DELETE /v1/leases/${lease.id}`);
    },
  };
}

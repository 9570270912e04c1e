"""Runs a command on a leased pod, and ends it if the pod dies:  python3 with_pod.py POOL COMMAND..."""

import json
import os
import subprocess
import sys
import threading
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SERVICE = os.environ.get("PODVIGIL_URL", "http://127.0.0.1:7070").rstrip("/")


def call(method, path, body=None):
    """Returns the answer, which has a `code` if it is a refusal."""
    headers = {"Authorization": "Bearer " + os.environ.get("PODVIGIL_TOKEN", "")}
    request = Request(SERVICE + path, body and json.dumps(body).encode(), headers, method=method)
    try:
        answer = urlopen(request, timeout=35)
    except HTTPError as refusal:
        answer = refusal
    with answer:
        return json.loads(answer.read() or "{}")


def take_lease(pool):
    ticket = None
    while True:  # The ticket keeps the place in line from one request to the next.
        answer = call("POST", f"/v1/pools/{pool}/leases", {"wait": "25s", "ticket": ticket})
        if "code" not in answer:
            return answer
        ticket = answer.get("ticket") or sys.exit(answer["detail"])


def renew(lease, on_end):
    while lease["status"] != "broken":
        try:
            answer = call("PUT", f"/v1/leases/{lease['id']}?wait=25s&status={lease['status']}")
        except (OSError, ValueError):
            answer = {"code": "unreachable"}
        if answer.get("code") == "lease-not-found":
            return  # It was released, or expired during an outage. The work goes on.
        if "code" in answer:
            time.sleep(1)
        else:
            lease = answer
    on_end(lease["summary"])


def main(pool, *command):
    lease = take_lease(pool)
    try:
        work = subprocess.Popen(command, env={**os.environ, "POD_IP": lease["pod"]["ip"]})
        deaths = []

        def stop(why):
            deaths.append(why)
            work.terminate()

        threading.Thread(target=renew, args=(lease, stop), daemon=True).start()
        code = work.wait()
        return deaths[0] if code and deaths else code
    finally:
        call("DELETE", f"/v1/leases/{lease['id']}")


sys.exit(main(*sys.argv[1:]))

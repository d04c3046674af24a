"""Hosts made of Linux namespaces. They share a network that leads nowhere else, and no folder that they can write."""

import os
import subprocess
import sys
import time
from pathlib import Path

from tests.processes import Job

# Each host's own disk, in memory. The rest of the file system is read-only there.
DISK = "/tmp"
_SET_UP = f"""
mount -t tmpfs none {DISK} && mount -t tmpfs none /dev/shm && hostname "$0" && ip link set lo up
printf %s "$1" > {DISK}/hosts && mount --bind {DISK}/hosts /etc/hosts
echo '{{}}' > {DISK}/ray_bootstrap_config.yaml
mount -o remount,bind,ro / && echo ready && exec sleep infinity
"""


class Network:
    def __init__(self, names, environment):
        self.addresses = {name: f"10.77.0.{number}" for number, name in enumerate(names, 2)}
        self._environment = environment | {"HOME": DISK, "TMPDIR": DISK}
        self._roots, self._jobs = {}, []
        self._boot("switch")
        self.run("switch", "sh", "-c", "ip link add name lan type bridge && ip link set dev lan up")
        for name, address in self.addresses.items():
            self._boot(name)
            # The cable is laid from outside the hosts' lists of processes.
            cable = f"ip link add name {name} type veth peer name eth0 netns {self._first_process(name)}"
            inside_switch = ["nsenter", "--target", str(self._first_process("switch")), "--net", "sh", "-c"]
            subprocess.run([*inside_switch, f"{cable} && ip link set dev {name} master lan up"], check=True)
            self.run(name, "sh", "-c", f"ip address add {address}/24 dev eth0 && ip link set dev eth0 up")

    def _boot(self, name):
        known = "".join(f"{address} {host}\n" for host, address in {"localhost": "127.0.0.1", **self.addresses}.items())
        apart = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
        self._roots[name] = Job([*apart, "sh", "-ec", _SET_UP, name, known])
        assert self._roots[name].process.stdout.readline() == "ready\n", self._roots[name].process.stderr.read()

    def _first_process(self, host):
        return self._roots[host].process.children()[0].pid

    def path(self, host, name):
        """A file of that host's disk, as it is seen from outside."""
        return Path(f"/proc/{self._first_process(host)}/root{DISK}", name)

    def start(self, host, *command, **how):
        inside = ["nsenter", "--target", self._first_process(host), "--net", "--mount", "--uts", "--pid"]
        self._jobs.append(Job([*inside, "env", "--chdir", DISK, *command], self._environment, **how))
        return self._jobs[-1]

    def run(self, host, *command):
        job = self.start(host, *command)
        assert job.finish() == 0, job.err[-4000:]
        return job.out

    def serve(self, host, port, *command):
        with self.path(host, f"{port}.log").open("w") as log:
            self.start(host, *command, stdout=log, stderr=log)
        probe = f"import socket; socket.create_connection(({host!r}, {port}), 1)"
        for _ in range(60):
            if not self.start(host, sys.executable, "-c", probe).finish():
                return
            time.sleep(1)
        raise AssertionError(self.path(host, f"{port}.log").read_text()[-3000:])

    def plug(self, host, is_in):
        self.run("switch", "ip", "link", "set", "dev", host, "up" if is_in else "down")

    def power_off(self, host):
        """All its processes die with its first."""
        self._roots.pop(host).process.kill()

    def close(self):
        for host in list(self._roots):
            self.power_off(host)


def is_possible():
    return os.geteuid() == 0 and not subprocess.run(["unshare", "--net", "--mount", "true"]).returncode

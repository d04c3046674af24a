"""The whole job, traced, in a network namespace from which a mistake reaches nothing."""

import ipaddress
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.simulated import tidy, two_pl

# The namespace gets a routable-looking address and a default route, so that a service that prefers them shows itself.
IN_NAMESPACE = """
ip link set lo up
ip link add outside type veth peer name nowhere
ip address add 192.0.2.2/24 dev outside
ip link set outside up
ip link set nowhere up
ip route add default via 192.0.2.1
exec strace --follow-forks --seccomp-bpf --quiet=all --trace=bind,connect,sendto,sendmsg,sendmmsg --output=trace "$@"
"""
JOB = """
import subprocess, sys, time, urllib.request
itemlake = [sys.executable, "-m", "itemlake"]
for arguments in (
    "ingest r.csv --engine spark", "run calibration --engine ray", "pipeline r.csv --force --analysis comparison"
):
    subprocess.run(itemlake + arguments.split(), check=True)
subprocess.run([*itemlake, "query", "FROM abilities"], check=True)
ui = subprocess.Popen(itemlake + ["ui"], start_new_session=True)
try:
    for _ in range(120):
        try:
            page = urllib.request.urlopen("http://127.0.0.1:5000/api/2.0/mlflow/experiments/search?max_results=9")
            print(page.read().decode())
            break
        except OSError:
            time.sleep(1)
finally:
    ui.terminate()
"""
ADDRESS = re.compile(r'(\w+)\(.*?sin6?_port=htons\((\d+)\).*?(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"')


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_local_services_use_loopback_and_contact_nothing_else(tmp_path):
    unshare = ["unshare", "--map-root-user", "--net"]
    if not all(map(shutil.which, ["unshare", "strace", "ip"])) or subprocess.run([*unshare, "true"]).returncode:
        pytest.skip("needs strace, iproute2 and network namespaces")
    tidy(two_pl(20, 30, 0).scores).to_csv(tmp_path / "r.csv", index=False)
    # MLflow turns its telemetry off by itself under pytest and CI, which would hide a mistake of ours.
    environment = {
        name: os.environ[name] for name in ("PATH", "HOME", "JAVA_HOME", "ITEMLAKE_CACHE") if name in os.environ
    }
    command = [*unshare, "sh", "-ec", IN_NAMESPACE, "sh", sys.executable, "-c", JOB]
    job = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=480)
    assert job.returncode == 0 and "itemlake/calibration" in job.stdout, job.stderr

    calls = set(ADDRESS.findall((tmp_path / "trace").read_text()))
    assert ("bind", "5000", "127.0.0.1") in calls and sum(call == "connect" for call, _, _ in calls) > 5
    assert {call for call in calls if not is_loopback(call[2]) or call[1] == "53"} == set()

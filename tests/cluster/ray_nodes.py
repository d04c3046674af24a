"""A Ray head and two workers. `ray start` refuses workers while Ray is held to loopback, so this starts the nodes."""

import signal
import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    port, dashboard_port, folder = sys.argv[1:]
    node = {"resources": {"TPU": 0}, "object_store_memory": 300_000_000}
    head = {"gcs_server_port": int(port), "dashboard_host": "127.0.0.1", "dashboard_port": int(dashboard_port)}
    cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": True, "temp_dir": folder} | head | node)
    for _ in range(2):
        cluster.add_node(num_cpus=1, **node)
    signal.pause()

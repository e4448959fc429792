# The settings that the manifests depend on. Those of an installation go in its site.yaml.
kafka:
  partitions: {calls: 32}  # at least maxReplicaCount in scaling.yaml
producer:
  grace: 25s               # within terminationGracePeriodSeconds in producer.yaml
worker:
  concurrency: 250         # scaling.yaml aims at 80% of this
  grace: 16m               # over an endpoint's timeout, and within terminationGracePeriodSeconds in worker.yaml
extraction:
  processes: 2             # with the next line, within the memory limit in worker.yaml
  memory: 1GB

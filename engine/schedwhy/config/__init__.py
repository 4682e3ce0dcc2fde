"""KubeSchedulerConfiguration, turned into profiles."""

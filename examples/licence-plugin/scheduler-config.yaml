apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
profiles:
- plugins:
    multiPoint:
      enabled: [{name: Licence, weight: 2}]
  pluginConfig:
  - name: Licence
    args: {label: example.com/seats}

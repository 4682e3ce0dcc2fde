apiVersion: v1
kind: Pod
metadata: {name: render}
spec:
  containers: [{name: render, image: blender}]
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: cores, operator: Gt, values: ["10"]}]
        - matchExpressions: [{key: cores, operator: Lt, values: ["20"]}]

apiVersion: keda.sh/v1alpha1
kind: TriggerAuthentication
metadata:
  name: reviewfleet-kafka
spec:
  secretTargetRef:
    - {parameter: username, name: reviewfleet, key: KAFKA_USERNAME}
    - {parameter: password, name: reviewfleet, key: KAFKA_PASSWORD}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: sample-agent
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: sample-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: sample-agent}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: sample-agent
          image: reviewfleet
          args: [sample-agent, --listen, ":8081"]
          ports:
            - {name: http, containerPort: 8081}
          readinessProbe:
            tcpSocket: {port: http}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: sample-agent
spec:
  selector: {app.kubernetes.io/name: sample-agent}
  ports:
    - {name: http, port: 8081, targetPort: http}

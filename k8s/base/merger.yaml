apiVersion: apps/v1
kind: Deployment
metadata:
  name: reviewfleet-merger
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: reviewfleet, app.kubernetes.io/component: merger}
  template:
    metadata:
      labels: {app.kubernetes.io/name: reviewfleet, app.kubernetes.io/component: merger}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: reviewfleet, app.kubernetes.io/component: merger}
      initContainers:
        - name: topics  # not a Job, which could not be applied again with a changed configuration
          image: reviewfleet
          args: [topics, --config, /etc/reviewfleet/reviewfleet.yaml]
          envFrom:
            - configMapRef: {name: reviewfleet-environment}
            - secretRef: {name: reviewfleet}
          resources:
            requests: {cpu: 50m, memory: 32Mi}
            limits: {memory: 128Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/reviewfleet, readOnly: true}
      containers:
        - name: merger
          image: reviewfleet
          args: [merger, --config, /etc/reviewfleet/reviewfleet.yaml, --metrics, ":9090"]
          envFrom:
            - configMapRef: {name: reviewfleet-environment}
            - secretRef: {name: reviewfleet}
          ports:
            - {name: metrics, containerPort: 9090}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 3
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/reviewfleet, readOnly: true}
      volumes:
        - name: config
          configMap: {name: reviewfleet}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reviewfleet-merger
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: reviewfleet, app.kubernetes.io/component: merger}
---
apiVersion: v1
kind: Service
metadata:
  name: reviewfleet-merger
spec:
  selector: {app.kubernetes.io/name: reviewfleet, app.kubernetes.io/component: merger}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}

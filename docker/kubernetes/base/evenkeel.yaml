# What the chat and analytics Deployments have in common.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: evenkeel
spec:
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The pause before stopping, and then --drain-timeout.
      terminationGracePeriodSeconds: 75
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: evenkeel
          image: evenkeel
          env:
            - name: EVENKEEL_API_KEY
              valueFrom:
                secretKeyRef: {name: evenkeel, key: api-keys}
          ports:
            - {name: http, containerPort: 8080}
          # Threads follow the CPU limit.
          resources:
            requests: {cpu: "2", memory: 2Gi}
            limits: {cpu: "2", memory: 4Gi}
          # The analytics pods migrate the database before they listen.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # The Service needs a moment to stop sending new connections here.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: evenkeel
spec:
  ports:
    - {name: http, port: 80, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: evenkeel
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: evenkeel}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: evenkeel
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: evenkeel}
  minReplicas: 2
  maxReplicas: 20
  metrics:
    - type: Pods
      pods:
        metric: {name: evenkeel_queue_wait_mean_seconds}
        # A tenth of the backlog at which chat requests are refused.
        target: {type: AverageValue, averageValue: 100m}
  behavior:
    scaleUp:
      # Waits grow much faster than load, so the ratio alone would overshoot.
      policies:
        - {type: Percent, value: 100, periodSeconds: 60}

# Keeps a warehouse in shape. Set the image, the warehouse and the policy. The secret holds the AWS variables and LAKECOMB_TOKEN.
apiVersion: v1
kind: ConfigMap
metadata:
  name: lakecomb
data:
  policy.yaml: |
    tables:
      - format: hudi
        lock: storage
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: lakecomb
spec:
  # Two would do the same work, and one of them would lose it.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app: lakecomb}
  template:
    metadata:
      labels: {app: lakecomb}
    spec:
      terminationGracePeriodSeconds: 120
      automountServiceAccountToken: false
      containers:
        - name: lakecomb
          image: lakecomb:latest
          args: [serve, "s3://lake/warehouse", --config, /etc/lakecomb/policy.yaml, --listen, ":8040", --log-format, json]
          envFrom:
            - secretRef: {name: lakecomb}
          ports:
            - {name: http, containerPort: 8040}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
            failureThreshold: 6
          # Lakecomb keeps to half of the memory limit.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
          volumeMounts:
            - {name: policy, mountPath: /etc/lakecomb}
            - {name: temp, mountPath: /tmp}
      volumes:
        - {name: policy, configMap: {name: lakecomb}}
        - {name: temp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: lakecomb
spec:
  selector: {app: lakecomb}
  ports:
    - {name: http, port: 8040, targetPort: http}

# Clusters one table every hour. Set the image, the table and the lock, and put the AWS variables into the secret.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: lakecomb-trips
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      # Bad usage and an unsupported table do not pass with another try.
      podFailurePolicy:
        rules:
          - action: FailJob
            onExitCodes: {operator: In, values: [2, 3]}
      template:
        spec:
          restartPolicy: Never
          terminationGracePeriodSeconds: 120
          containers:
            - name: lakecomb
              image: lakecomb:latest
              args: [optimize, "s3://lake/warehouse/trips", --by, "pickup,fare", --lock, storage]
              envFrom:
                - secretRef: {name: lakecomb}
              # Lakecomb keeps to half of the memory limit.
              resources:
                requests: {cpu: "2", memory: 2Gi}
                limits: {memory: 2Gi}
              securityContext:
                runAsNonRoot: true
                readOnlyRootFilesystem: true
                allowPrivilegeEscalation: false
              volumeMounts:
                - {name: temp, mountPath: /tmp}
          volumes:
            - {name: temp, emptyDir: {}}

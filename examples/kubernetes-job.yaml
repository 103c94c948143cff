# Times an all-reduce across three pods, each one rank. Push the image of ./Dockerfile, name it below, and then:
#
#   kubectl create secret generic all-reduce --from-literal=secret="$(head -c 32 /dev/urandom | base64)"
#   kubectl apply -f kubernetes-job.yaml
#   kubectl logs -f -l job-name=all-reduce

# Gives the pods names in DNS, such as all-reduce-0.ranks. The others wait until rank 0's resolves.
apiVersion: v1
kind: Service
metadata:
  name: ranks
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    job-name: all-reduce
---
apiVersion: batch/v1
kind: Job
metadata:
  name: all-reduce
spec:
  completionMode: Indexed
  completions: 3 # keep this, parallelism and WORLD_SIZE equal
  parallelism: 3
  backoffLimit: 0 # a pod that is started again cannot rejoin the others
  template:
    spec:
      subdomain: ranks
      restartPolicy: Never
      enableServiceLinks: false # a Service named sennit would add SENNIT_* variables
      containers:
        - name: rank
          image: registry.example/sennit
          command: [sennit, bench, all_reduce]
          env:
            - name: RANK
              valueFrom:
                fieldRef:
                  fieldPath: metadata.annotations['batch.kubernetes.io/job-completion-index']
            - name: WORLD_SIZE
              value: "3"
            - name: LOCAL_RANK
              value: "0"
            - name: LOCAL_WORLD_SIZE
              value: "1"
            - name: MASTER_ADDR
              value: all-reduce-0.ranks
            - name: MASTER_PORT
              value: "29500"
            - name: SENNIT_SECRET
              valueFrom:
                secretKeyRef:
                  name: all-reduce
                  key: secret
          resources:
            limits:
              nvidia.com/gpu: 1 # without this, the benchmark uses host memory

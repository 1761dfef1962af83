# kubectl apply -k docker/kubernetes
# It needs the `evenkeel` Secret and the adapter rule that docs/deployment.md describes.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [chat, analytics]
images:
  # Where you pushed the Dockerfile's `with-models` target.
  - name: evenkeel
    newName: registry.example.com/evenkeel
    newTag: 0.1.0-with-models

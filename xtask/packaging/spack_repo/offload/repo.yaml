repo:
  namespace: offload
  api: v2.0
